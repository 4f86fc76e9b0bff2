// Loaded into a server with LD_PRELOAD. It sees each call that changes a file under SHIM_ROOT, LMDB's too.
// It can fail the Nth such call or kill the process there, and it writes a trace that power-cut.ts replays.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum kind { MADE_FILE, MADE_DIRECTORY, RENAMED, REMOVED, WROTE, WROTE_DURABLY, RESIZED, SYNCED, SYNC_FAILED, SENT };

// Shared with the test through the file SHIM_CONTROL.
struct control {
  int32_t calls_left;
  int32_t fault;  // An errno, or one of the two below.
  char path_part[120];
};

// The second counts only syncs. It holds one back first, so that the server has time to answer too early.
enum { KILL = 0, STALL_AND_KILL = -1 };
#define STALL_MICROSECONDS 200000

struct record {
  uint32_t kind;
  uint32_t payload_bytes;
  uint64_t inode;
  uint64_t number;  // An offset, a size, or where the trace stood when a sync began.
};

static const char *root;
static struct control *control;
static int trace = -1;
// Keeps a call and its record together. Syncs run outside it.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((constructor)) static void start(void) {
  int file = syscall(SYS_openat, AT_FDCWD, getenv("SHIM_CONTROL"), O_RDWR | O_CLOEXEC);
  control = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (control == MAP_FAILED) abort();
  const char *path = getenv("SHIM_TRACE");
  if (path) trace = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CLOEXEC);
  root = getenv("SHIM_ROOT");
}

static bool is_watched(const char *path) { return root && strncmp(path, root, strlen(root)) == 0; }

static void append(const void *bytes, size_t length) {
  if (trace >= 0 && length > 0 && syscall(SYS_write, trace, bytes, length) != (ssize_t)length) abort();
}

static void note(enum kind kind, uint64_t inode, uint64_t number, const void *payload, size_t length) {
  append(&(struct record){kind, length, inode, number}, sizeof(struct record));
  append(payload, length);
}

// Takes the lock. Says whether the call may run; if not, errno is set.
static bool enter_call(const char *path, bool is_sync) {
  pthread_mutex_lock(&lock);
  if (control->calls_left <= 0 || !strstr(path, control->path_part)) return true;
  int32_t fault = control->fault;
  if ((fault == STALL_AND_KILL && !is_sync) || --control->calls_left > 0) return true;
  if (fault == STALL_AND_KILL) {
    pthread_mutex_unlock(&lock);
    usleep(STALL_MICROSECONDS);
    pthread_mutex_lock(&lock);
  }
  if (fault <= KILL) raise(SIGKILL);
  errno = fault;
  return false;
}

static bool enter(const char *path) { return enter_call(path, false); }

static ssize_t leave(ssize_t result) {
  pthread_mutex_unlock(&lock);
  return result;
}

static bool is_watched_file(int fd, struct stat *status, char path[PATH_MAX]) {
  *status = (struct stat){0};
  if (fstat(fd, status) != 0 || !(S_ISREG(status->st_mode) || S_ISDIR(status->st_mode))) return false;
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  ssize_t length = readlink(link, path, PATH_MAX - 1);
  path[length < 0 ? 0 : length] = 0;
  return is_watched(path);
}

static void note_made(enum kind kind, const char *path) {
  struct stat status;
  if (stat(path, &status) != 0) abort();
  note(kind, status.st_ino, 0, path, strlen(path));
}

// An offset of -1 is the file's own position.
static ssize_t write_at(int fd, const struct iovec *parts, int count, off_t offset) {
  struct stat status;
  char path[PATH_MAX];
  bool is_ours = is_watched_file(fd, &status, path);
  if (trace >= 0 && S_ISSOCK(status.st_mode)) {
    pthread_mutex_lock(&lock);
    note(SENT, 0, 0, NULL, 0);
    leave(0);
  }
  if (is_ours && !enter(path)) return leave(-1);
  ssize_t written = offset < 0 ? syscall(SYS_writev, fd, parts, count) : syscall(SYS_pwritev, fd, parts, count, offset, 0);
  if (!is_ours) return written;
  enum kind kind = fcntl(fd, F_GETFL) & O_DSYNC ? WROTE_DURABLY : WROTE;
  off_t at = offset < 0 ? lseek(fd, 0, SEEK_CUR) - written : offset;
  for (ssize_t left = written; left > 0; parts++) {
    size_t length = parts->iov_len < (size_t)left ? parts->iov_len : (size_t)left;
    note(kind, status.st_ino, at, parts->iov_base, length);
    at += length;
    left -= length;
  }
  return leave(written);
}

static int sync_file(long call, int fd) {
  struct stat status;
  char path[PATH_MAX];
  if (!is_watched_file(fd, &status, path)) return syscall(call, fd);
  bool may_run = enter_call(path, true);
  off_t began_at = trace < 0 ? 0 : lseek(trace, 0, SEEK_END);
  if (!may_run) {
    note(SYNC_FAILED, status.st_ino, began_at, NULL, 0);
    return leave(-1);
  }
  leave(0);
  int result = syscall(call, fd);
  pthread_mutex_lock(&lock);
  note(result == 0 ? SYNCED : SYNC_FAILED, status.st_ino, began_at, NULL, 0);
  return leave(result);
}

static int remove_name(const char *path, int flags) {
  if (!is_watched(path)) return syscall(SYS_unlinkat, AT_FDCWD, path, flags);
  int result = enter(path) ? syscall(SYS_unlinkat, AT_FDCWD, path, flags) : -1;
  if (result == 0) note(REMOVED, 0, 0, path, strlen(path));
  return leave(result);
}

int open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  if (!(flags & O_CREAT) || !is_watched(path)) return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
  if (!enter(path)) return leave(-1);
  struct stat status;
  bool existed = stat(path, &status) == 0;
  int fd = syscall(SYS_openat, AT_FDCWD, path, flags, mode);
  if (fd >= 0 && !existed) note_made(MADE_FILE, path);
  else if (fd >= 0 && flags & O_TRUNC) note(RESIZED, status.st_ino, 0, NULL, 0);
  return leave(fd);
}

int mkdir(const char *path, mode_t mode) {
  if (!is_watched(path)) return syscall(SYS_mkdirat, AT_FDCWD, path, mode);
  int result = enter(path) ? syscall(SYS_mkdirat, AT_FDCWD, path, mode) : -1;
  if (result == 0) note_made(MADE_DIRECTORY, path);
  return leave(result);
}

int rename(const char *from, const char *to) {
  if (!is_watched(from)) return syscall(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to);
  char both[2 * PATH_MAX];
  int length = snprintf(both, sizeof both, "%s\n%s", from, to);
  int result = enter(both) ? syscall(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to) : -1;
  if (result == 0) note(RENAMED, 0, 0, both, length);
  return leave(result);
}

int unlink(const char *path) { return remove_name(path, 0); }
int rmdir(const char *path) { return remove_name(path, AT_REMOVEDIR); }
int fsync(int fd) { return sync_file(SYS_fsync, fd); }
int fdatasync(int fd) { return sync_file(SYS_fdatasync, fd); }
ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset) { return write_at(fd, parts, count, offset); }
ssize_t writev(int fd, const struct iovec *parts, int count) { return write_at(fd, parts, count, -1); }
ssize_t write(int fd, const void *bytes, size_t length) { return write_at(fd, &(struct iovec){(void *)bytes, length}, 1, -1); }
ssize_t pwrite(int fd, const void *bytes, size_t length, off_t offset) {
  return write_at(fd, &(struct iovec){(void *)bytes, length}, 1, offset);
}

int open64(const char *, int, ...) __attribute__((alias("open")));
ssize_t pwrite64(int, const void *, size_t, off64_t) __attribute__((alias("pwrite")));
ssize_t pwritev64(int, const struct iovec *, int, off64_t) __attribute__((alias("pwritev")));
