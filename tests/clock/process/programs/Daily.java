import java.time.Duration;
import java.time.Instant;
import java.util.UUID;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Says "Good morning" at 09:00 UTC each day. */
public class Daily {
  public static void main(String[] arguments) throws Exception {
    UUID.randomUUID(); // needs the JDK's security settings, which Debian keeps in /etc
    System.in.read();
    long day = Duration.ofDays(1).toMillis();
    long first = Math.floorMod(Duration.ofHours(9).toMillis() - Instant.now().toEpochMilli(), day);
    Runnable greet = () -> System.out.println("{\"type\": \"say\", \"to\": \"dm:dana\", \"text\": \"Good morning\"}");
    Executors.newScheduledThreadPool(1).scheduleAtFixedRate(greet, first, day, TimeUnit.MILLISECONDS);
  }
}
