#pragma once

/* Seconds on a clock that never runs backwards. */
double rb_now(void);

void rb_sleep(double seconds);

/* How long to rest between two polls, after `waited` seconds of polling in vain: nothing at first,
 * and a millisecond at most. The second call takes that rest. */
double rb_polling_interval(double waited);
void rb_pause_after(double waited);
