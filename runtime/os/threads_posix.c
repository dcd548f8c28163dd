// threads.h on Linux and macOS.
#define _GNU_SOURCE
#include "os/threads.h"

#ifndef _WIN32
#include <signal.h>
#include <time.h>

enum { SECOND = 1000 * 1000 * 1000, STANDARD_SIGNALS = 32 };

int64_t monotonic_now(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * SECOND + now.tv_nsec;
}

void condition_open(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
#ifndef __APPLE__
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void condition_sleep(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t patience) {
    if (!patience) {
        pthread_cond_wait(condition, lock); // NOLINT(*-spuriously-wake-up-functions)
        return;
    }
#ifdef __APPLE__
    const struct timespec span = {patience / SECOND, patience % SECOND};
    pthread_cond_timedwait_relative_np(condition, lock, &span);
#else
    const int64_t end = monotonic_now() + patience;
    pthread_cond_timedwait(condition, lock, &(struct timespec){end / SECOND, end % SECOND});
#endif
}

// The signals of a crash stay open, for the host's handlers to report.
int os_start_worker(OsThread *thread, size_t stack_bytes, void *(*run)(void *), void *context) {
    static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    sigset_t blocked, callers;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(CRASHES); i++)
        sigdelset(&blocked, CRASHES[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &callers);
    const int problem = os_start_thread(thread, stack_bytes, run, context);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return problem;
}

void os_name_thread(void) {
#ifdef __APPLE__
    pthread_setname_np("ambi");
#else
    pthread_setname_np(pthread_self(), "ambi");
#endif
}

void os_watch_forks(void (*enter_child)(void)) {
    (void)pthread_atfork(NULL, NULL, enter_child);
}

static pthread_mutex_t signal_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction saved_actions[STANDARD_SIGNALS];
static stack_t saved_signal_stack;

void os_save_signals(void) {
    pthread_mutex_lock(&signal_lock);
    for (int number = 1; number < STANDARD_SIGNALS; number++)
        sigaction(number, NULL, &saved_actions[number]);
    sigaltstack(NULL, &saved_signal_stack);
}

void os_restore_signals(void) {
    for (int number = 1; number < STANDARD_SIGNALS; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 &&
            now.sa_handler != saved_actions[number].sa_handler)
            sigaction(number, &saved_actions[number], NULL);
    }
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_sp != saved_signal_stack.ss_sp)
        sigaltstack(&saved_signal_stack, NULL);
    pthread_mutex_unlock(&signal_lock);
}
#endif
