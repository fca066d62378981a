/* Amazon SNS: topics and their subscriptions. */
#pragma once

#include "api/action.h"

extern const struct service SNS_SERVICE;

/* The path of the certificate that envelopes name starts with this. The internal action GetSigningCertificate
 * takes the Path and gives the Certificate. */
#define CERTIFICATE_PATH_PREFIX "/SimpleNotificationService-"
