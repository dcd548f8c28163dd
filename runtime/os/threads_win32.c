// threads.h on Windows, which has neither signals nor `fork`.
#include "os/threads.h"
#include "os/win32.h"

#ifdef _WIN32
enum { SECOND = 1000 * 1000 * 1000, MILLISECOND = 1000 * 1000 };

int os_word_init(OsWord *word, const void *attributes) {
    (void)attributes;
    word->state = NULL;
    return 0;
}

int os_lock(OsWord *lock) {
    AcquireSRWLockExclusive((SRWLOCK *)lock);
    return 0;
}

int os_try_lock(OsWord *lock) {
    return TryAcquireSRWLockExclusive((SRWLOCK *)lock) ? 0 : EBUSY;
}

int os_unlock(OsWord *lock) {
    ReleaseSRWLockExclusive((SRWLOCK *)lock);
    return 0;
}

int os_wake_one(OsWord *condition) {
    WakeConditionVariable((CONDITION_VARIABLE *)condition);
    return 0;
}

int os_wake_all(OsWord *condition) {
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
    return 0;
}

int os_once(OsWord *once, void (*function)(void)) {
    BOOL is_first = FALSE;
    if (InitOnceBeginInitialize((INIT_ONCE *)once, 0, &is_first, NULL) && is_first) {
        function();
        InitOnceComplete((INIT_ONCE *)once, 0, NULL);
    }
    return 0;
}

int64_t monotonic_now(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return ticks.QuadPart / rate.QuadPart * SECOND +
           ticks.QuadPart % rate.QuadPart * SECOND / rate.QuadPart;
}

void condition_open(pthread_cond_t *condition) {
    InitializeConditionVariable((CONDITION_VARIABLE *)condition);
}

void condition_sleep(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t patience) {
    const DWORD span = patience ? (DWORD)((patience + MILLISECOND - 1) / MILLISECOND) : INFINITE;
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)lock, span, 0);
}

int os_start_worker(OsThread *thread, size_t stack_bytes, void *(*run)(void *), void *context) {
    return os_start_thread(thread, stack_bytes, run, context);
}

void os_name_thread(void) {
}

void os_watch_forks(void (*enter_child)(void)) {
    (void)enter_child;
}

void os_save_signals(void) {
}

void os_restore_signals(void) {
}
#endif
