// Says "Good morning" at 09:00 UTC each day. It wakes every ten minutes to look at the clock.
#include <poll.h>
#include <stdio.h>
#include <time.h>

int main(void) {
  if (getchar() == EOF) return 1;
  for (long said = (time(NULL) - 9 * 3600) / 86400;; poll(NULL, 0, (600 - time(NULL) % 600) * 1000)) {
    long day = (time(NULL) - 9 * 3600) / 86400;
    if (day > said) puts("{\"type\": \"say\", \"to\": \"dm:dana\", \"text\": \"Good morning\"}");
    said = day;
    fflush(stdout);
  }
}
