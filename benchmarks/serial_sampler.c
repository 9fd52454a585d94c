/* Samples a process's CPU time by who spends it. The timer's signal goes to the running thread. */
#include <Python.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

enum { DIRECTING, WITH_GIL, FREE };
atomic_long samples[3];
static pthread_t director;

static void sample(int signal) {
    int directing = pthread_equal(pthread_self(), director);
    samples[directing ? DIRECTING : PyGILState_Check() ? WITH_GIL : FREE]++;
}

void sample_every(int microseconds) {
    struct sigaction action = {.sa_handler = sample, .sa_flags = SA_RESTART};
    struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    director = pthread_self();
    sigaction(SIGPROF, &action, NULL);
    setitimer(ITIMER_PROF, &timer, NULL);
}
