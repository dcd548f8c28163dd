// Waiting for other threads: by spinning briefly, since to sleep and wake takes many microseconds.
#include "backends/cpu/workers.h"

enum {
    LONGEST_SPIN = 100 * 1000, // in nanoseconds
    SPINS_BETWEEN_CLOCKS = 32,
    TRIES_BEFORE_SLEEP = 200,
};

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

void spin_then_lock(pthread_mutex_t *lock) {
    for (int tries = 0; tries < TRIES_BEFORE_SLEEP; tries++) {
        if (pthread_mutex_trylock(lock) == 0)
            return;
        relax();
    }
    pthread_mutex_lock(lock);
}

static unsigned count_of(EventCount *events) {
    return atomic_load_explicit(&events->count, memory_order_relaxed);
}

void event_count_notify(EventCount *events, uint32_t most) {
    atomic_store_explicit(&events->count, count_of(events) + 1, memory_order_relaxed);
    if (!events->sleepers)
        return;
    if (most >= events->sleepers)
        pthread_cond_broadcast(&events->changed);
    else
        while (most--)
            pthread_cond_signal(&events->changed);
}

void event_count_wait(EventCount *events, pthread_mutex_t *lock, int64_t patience) {
    const unsigned seen = count_of(events);
    pthread_mutex_unlock(lock);
    const int64_t end = monotonic_now() + LONGEST_SPIN;
    for (unsigned spins = 1;
         count_of(events) == seen && (spins % SPINS_BETWEEN_CLOCKS || monotonic_now() < end);
         spins++)
        relax();
    spin_then_lock(lock);
    if (count_of(events) != seen)
        return;
    events->sleepers++;
    condition_sleep(&events->changed, lock, patience);
    events->sleepers--;
}
