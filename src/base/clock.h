#ifndef RB_BASE_CLOCK_H
#define RB_BASE_CLOCK_H

/* Seconds since the first call, which main() makes at once. Never runs backwards. */
double rb_now(void);

void rb_sleep(double seconds);

#endif
