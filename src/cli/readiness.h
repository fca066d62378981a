/* Tells systemd how a service of Type=notify is doing, as sd_notify(3) describes. */
#pragma once

/* Such as "READY=1". Does nothing under any other parent. */
void readiness_report(const char *state);
