// Locks, the clock, and what threads have to do with signals and `fork`.
//
// Locks keep POSIX's names. On Windows those that Ambi uses stand for the system's own.
#ifndef AMBI_OS_THREADS_H
#define AMBI_OS_THREADS_H

#include "base/session.h"
#include "base/text.h"
#include "os/os.h"

#ifdef _WIN32
// A slim lock, a condition variable and a one-time flag are each one pointer, which starts as NULL.
typedef struct {
    void *state;
} OsWord;

int os_word_init(OsWord *word, const void *attributes);
int os_lock(OsWord *lock);
int os_try_lock(OsWord *lock);
int os_unlock(OsWord *lock);
int os_wake_one(OsWord *condition);
int os_wake_all(OsWord *condition);
int os_once(OsWord *once, void (*function)(void));

#define pthread_mutex_t OsWord
#define pthread_cond_t OsWord
#define pthread_once_t OsWord
#define PTHREAD_ONCE_INIT                                                                          \
    { NULL }
#define pthread_mutex_init os_word_init
#define pthread_mutex_destroy(lock) ((void)(lock))
#define pthread_mutex_lock os_lock
#define pthread_mutex_trylock os_try_lock
#define pthread_mutex_unlock os_unlock
#define pthread_cond_destroy(condition) ((void)(condition))
#define pthread_cond_signal os_wake_one
#define pthread_cond_broadcast os_wake_all
#define pthread_once os_once
#endif

int64_t monotonic_now(void); // in nanoseconds
void condition_open(pthread_cond_t *condition);
// Sleeps on such a condition for at most so many nanoseconds, or with 0 for any time.
void condition_sleep(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t patience);

// As os_start_thread, but the host's signals go to its own threads, and not to this one.
int os_start_worker(OsThread *thread, size_t stack_bytes, void *(*run)(void *), void *context);
void os_name_thread(void);

void os_watch_forks(void (*enter_child)(void));

// Drivers built on LLVM take over the process's signals when they start and when they first build,
// but not again. Whatever is done to the handlers between these two is undone. They take a lock,
// lest one thread save what another is about to undo.
void os_save_signals(void);
void os_restore_signals(void);

#endif
