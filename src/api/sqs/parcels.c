#include "api/sqs/parcels.h"

#include "api/sqs/content.h"

/* Member and field. */
#define PARCEL_NUMBERS(X)                           \
    X("Sequence", sequence)                         \
    X("Queue", queue_id)                            \
    X("Identity", past.identity)                    \
    X("Age", past.age_ms)                           \
    X("FirstReceived", past.first_received_wall_ms) \
    X("Redriven", past.redriven_wall_ms)            \
    X("ReceiveCount", past.receive_count)

#define AS_FIELD(member, field) {member, VALUE_INT},
static const struct field PARCEL[] = {
    PARCEL_NUMBERS(AS_FIELD){"Source", VALUE_TEXT}, {"Content", VALUE_BYTES}, {0}};

const struct field PARCELS_SHAPE[] = {
    {"From", VALUE_INT}, {"Lane", VALUE_INT}, {"Parcels", VALUE_LIST, VALUE_OBJECT, PARCEL}, {0}};

struct call parcels_call(struct arena *a, uint32_t from_shard, uint32_t to_shard, enum lane lane,
                         const struct consignment *consignment) {
    struct value *input = value_new(a, VALUE_OBJECT), *list = value_add(a, input, "Parcels", VALUE_LIST);
    value_add_int(a, input, "From", from_shard);
    value_add_int(a, input, "Lane", lane);
    for (const struct parcel *p = consignment->parcels; p < consignment->parcels + consignment->count; p++) {
        struct value *v = value_add(a, list, NULL, VALUE_OBJECT);
#define ADD(member, field) \
    if (p->field) value_add_int(a, v, member, (int64_t)p->field);
        PARCEL_NUMBERS(ADD)
        value_add_text(a, v, "Source", p->past.source);
        value_add(a, v, "Content", VALUE_BYTES)->text = p->content;
    }
    return (struct call){a,
                         .caller = {IDENTITY_SERVER},
                         .service = S("sqs"),
                         .action = S("AcceptParcels"),
                         .input = input,
                         .shard = TO_SHARD(to_shard)};
}

void parcel_read_content(struct arena *a, struct parcel *p) {
    /* A copy, since unpacking may fill a blank in. */
    struct content content = content_unpack(arena_copy(a, p->content));
    p->group = content.group;
    p->deduplication_id = content.deduplication_id;
    p->size = (uint32_t)(content.body.len + content.attributes.len);
}

static struct parcel read_parcel(struct arena *a, const struct value *v, enum lane lane) {
    struct parcel p = {.content = value_text(v, "Content"), .past.source = value_text(v, "Source")};
#define READ(member, field) p.field = (typeof(p.field))value_int(v, member, 0);
    PARCEL_NUMBERS(READ)
    if (lane == LANE_MESSAGES) parcel_read_content(a, &p);
    return p;
}

bool sqs_accept_parcels(struct request *r) {
    const struct value *list = value_get(r->input, "Parcels");
    enum lane lane = (enum lane)value_int(r->input, "Lane", 0);
    struct parcel *parcels = ARENA_ARRAY(r->arena, struct parcel, value_count(list)), *next = parcels;
    VALUE_EACH(v, list) *next++ = read_parcel(r->arena, v, lane);
    return inbox_accept(r->broker, r->arena, (uint32_t)value_int(r->input, "From", 0), lane, parcels,
                        value_count(list), r->error);
}
