// File times. The kernel stamps files with real time, so a stamp from this run is translated through
// the history of jumps. Older stamps stay as they are, and so do times that a program sets itself.
#include "shim.h"

// A time that a program sets could be mistaken for a stamp, if it falls in the year of real time that
// starts with the run. Such times are stored in this year instead, which every file system can hold.
#define SHELF (-60 * YEAR)

static struct era *history(int64_t *count) {
  int64_t state = PAGE->history;
  *count = state / 2 < ERAS ? state / 2 : ERAS;
  return PAGE->eras[state & 1];
}

static bool within_year(int64_t t, int64_t start) { return t >= start && t < add(start, YEAR); }

static struct timespec signed_timespec(int64_t ns) {
  int64_t fraction = (ns % SECOND + SECOND) % SECOND;
  return (struct timespec){(ns - fraction) / SECOND, fraction};
}

// While time is being left out, as in the queue for a core, the latest era is still changing. But a
// program may compare two readings to learn whether a file has changed, so the first reading stands.
#define REMEMBERED_BITS 10
#define CHOICES 8  // of slots for a stamp, so that it takes an old one's place and not a recent one's
static struct reading { volatile int64_t stamp, seen, check; } readings[(1 << REMEMBERED_BITS) + CHOICES];

static int64_t as_first_read(int64_t stamp, int64_t seen, bool may_change) {
  struct reading *first = &readings[(uint64_t)stamp * 0x9e3779b97f4a7c15u >> (64 - REMEMBERED_BITS)], *oldest = first;
  for (struct reading *slot = first; slot < first + CHOICES; slot++) {
    int64_t earlier = slot->seen;
    if (slot->stamp == stamp && slot->check == (stamp ^ earlier)) return earlier;  // no other thread tore it
    if (slot->stamp < oldest->stamp) oldest = slot;
  }
  if (may_change) oldest->stamp = stamp, oldest->seen = seen, oldest->check = stamp ^ seen;
  return seen;
}

// Nobody schedules by the time of access, and any read moves it.
static struct timespec translate(struct timespec stored, bool matters) {
  int64_t count, stamp = from_timespec(&stored);
  struct era *eras = history(&count);
  if (count <= 0) return stored;
  if (within_year(stamp, SHELF)) return signed_timespec(stamp - SHELF + eras[0].since);
  if (stamp < eras[0].since || stamp > real_now(CLOCK_REALTIME)) return stored;
  int64_t low = 0, high = count;
  while (high - low > 1) {
    int64_t middle = (low + high) / 2;
    if (eras[middle].since <= stamp) low = middle;
    else high = middle;
  }
  if (eras[low].worth != SEEN) eras[low].worth = SEEN;
  if (matters && eras[low].blurred_from && stamp >= eras[low].blurred_from) PAGE->has_blurred = true;
  // Stamps run on while the clock stands still, but never past the end of their era.
  int64_t end = low + 1 < count ? add(eras[low + 1].since, eras[low + 1].offset) : wall_now();
  int64_t seen = add(stamp, eras[low].offset);
  return signed_timespec(as_first_read(stamp, seen < end ? seen : end, low + 1 == count));
}

struct timespec as_seen(struct timespec stored) { return translate(stored, false); }

void translate_status(struct stat *status) {
  status->st_atim = translate(status->st_atim, false);
  status->st_mtim = translate(status->st_mtim, true);
  status->st_ctim = translate(status->st_ctim, true);
}

void translate_extended_status(struct statx *status) {
  struct statx_timestamp *stamps[] = {&status->stx_atime, &status->stx_btime, &status->stx_ctime, &status->stx_mtime};
  for (int i = 0; i < 4; i++) {
    struct timespec seen = translate((struct timespec){stamps[i]->tv_sec, stamps[i]->tv_nsec}, i >= 2);
    stamps[i]->tv_sec = seen.tv_sec, stamps[i]->tv_nsec = seen.tv_nsec;
  }
}

struct timespec as_stored(struct timespec wanted) {
  int64_t count, t = from_timespec(&wanted);
  struct era *eras = history(&count);
  bool is_time = valid_moment(&wanted);  // rather than UTIME_NOW or UTIME_OMIT
  if (count <= 0 || !is_time || !within_year(t, eras[0].since)) return wanted;
  return signed_timespec(t - eras[0].since + SHELF);
}
