/* Envelopes' RSA signatures. The key and its certificate are made on first need and kept in the catalog. */
#pragma once

#include "api/sns/notification.h"
#include "broker/catalog.h"

struct signer;

struct signer *signer_new(struct broker *b);
void signer_free(struct signer *signer);

/* Slow, so it is for an executor's `compute`. Fills in the signature and the certificate's URL, as the
 * notification's signature_version says. */
MUST_USE bool signer_sign(struct signer *signer, struct arena *a, struct notification *n,
                          struct error *error);

/* In PEM, if there is one and `path` is that of its URL; else absent. */
struct slice signer_certificate(struct broker *b, struct arena *holder, struct slice path);
