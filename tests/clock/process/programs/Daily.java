import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.UUID;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Says "Good morning" at 09:00 UTC each day. */
public class Daily {
  static final Duration DAY = Duration.ofDays(1), NINE = Duration.ofHours(9);

  public static void main(String[] arguments) throws Exception {
    UUID.randomUUID(); // needs the JDK's security settings, which Debian keeps in /etc
    System.in.read();
    Instant first = Instant.now().minus(NINE).truncatedTo(ChronoUnit.DAYS).plus(DAY).plus(NINE);
    Runnable greet = () -> {
      System.out.println("{\"type\": \"say\", \"to\": \"dm:dana\", \"text\": \"Good morning\"}");
      announce(Instant.now().plus(DAY));
    };
    long wait = Duration.between(Instant.now(), first).toNanos();
    Executors.newScheduledThreadPool(1).scheduleAtFixedRate(greet, wait, DAY.toNanos(), TimeUnit.NANOSECONDS);
    announce(first);
  }

  // The JVM's chores never rest for long, so a week is quick only with leaps.
  static void announce(Instant due) {
    System.out.println("{\"type\": \"next_due\", \"at\": \"" + due + "\"}");
  }
}
