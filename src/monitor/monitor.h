/* The keeper of metrics and logs. It has a loop of its own, the only thread that touches their history, so
 * that neither a slow query nor a full disk holds anything else up. It sleeps while nothing changes.
 *
 * To count, see metrics.h; to write a log, log_writer.h. */
#pragma once

#include "base/loop.h"
#include "broker/broker.h"

struct archive_stores;
struct monitor;

/* Takes what it is given from now on, but keeps no history until it is started. */
struct monitor *monitor_new(struct broker *broker);
/* `data_path` is NULL to keep history in memory. `stores` is borrowed, and NULL on a single node. */
void monitor_start(struct monitor *m, const char *data_path, const struct archive_stores *stores);
/* In a cluster: gets what is pending into the stores, if that can be done in a moment. */
void monitor_hand_over(struct monitor *m);
/* Blocks while it stores what is pending. Does nothing if the monitor is not running. */
void monitor_stop(struct monitor *m);
void monitor_free(struct monitor *m);

/* NULL unless it is running. Tasks on this loop may block. */
struct loop *monitor_loop(const struct monitor *m);

/* The size of its history. False if it keeps nothing on disk. */
MUST_USE bool monitor_disk_bytes(const struct monitor *m, uint64_t *bytes);
