/* Every service's actions behind the call interface. */
#pragma once

#include "base/call.h"
#include "broker/broker.h"
#include "wire/service_wire.h"

struct api_options {
    struct broker *broker;
    const char *account, *region; /* borrowed */
    bool strict;                  /* imitate Amazon's 60-second lock-outs */
};

struct api;

struct api *api_new(const struct api_options *options);
void api_free(struct api *api);

struct dispatcher *api_dispatcher(struct api *api);
struct identity api_root(const struct api *api);

/* The services there are; NULL past the last. The first also takes Query requests that name no service. */
const struct service_wire *api_service_wire(size_t index);
