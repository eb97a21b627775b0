#include "engine/oracle/living_strands.h"

void sr_living_strands_restart(struct sr_living_strands *living, const struct sr_truth *truth) {
    sr_instant first = SR_FOREVER;
    living->list.count = living->keys.count = living->next = 0;
    SR_RESERVE(living->first_from, truth->strands.count + 1);
    for (size_t i = truth->strands.count; i-- > 0;) {
        const struct sr_strand *strand = &truth->strands.items[i];
        if (strand->stacks.count > 0)
            first = SR_MIN(first, strand->stacks.items[0].period.first);
        living->first_from.items[i] = first;
    }
}

static int compare_keys(const void *a, const void *b) {
    const struct sr_strand_key *left = a, *right = b;
    if (left->id != right->id)
        return left->id < right->id ? -1 : 1;
    return (left->strand > right->strand) - (left->strand < right->strand);
}

static void make_keys(struct sr_living_strands *living, const struct sr_truth *truth) {
    living->keys.count = 0;
    for (size_t i = 0; i < living->list.count; i++) {
        uint32_t index = living->list.items[i];
        const struct sr_strand *strand = &truth->strands.items[index];
        if (strand->id != 0)
            *SR_PUSH(living->keys) = (struct sr_strand_key){strand->id, index};
        if (strand->alias != 0 && strand->alias != strand->id)
            *SR_PUSH(living->keys) = (struct sr_strand_key){strand->alias, index};
    }
    if (living->keys.count > 1)
        qsort(living->keys.items, living->keys.count, sizeof *living->keys.items, compare_keys);
}

void sr_living_strands_move(struct sr_living_strands *living, const struct sr_truth *truth,
                            struct sr_period window) {
    size_t before = living->list.count;
    while (living->next < truth->strands.count &&
           living->first_from.items[living->next] <= window.last)
        *SR_PUSH(living->list) = living->next++;
    size_t kept = 0;
    for (size_t i = 0; i < living->list.count; i++) {
        const struct sr_strand *strand = &truth->strands.items[living->list.items[i]];
        if (strand->stacks.count > 0 && SR_LAST(strand->stacks).period.last >= window.first)
            living->list.items[kept++] = living->list.items[i];
    }
    bool changed = living->list.count != before || kept != before;
    living->list.count = kept;
    if (changed)
        make_keys(living, truth);
}

size_t sr_living_strands_find(const struct sr_living_strands *living, uint64_t id, size_t *count) {
    const struct sr_strand_key *keys = living->keys.items;
    size_t low = 0;
    for (size_t high = living->keys.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (keys[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    for (*count = 0; low + *count < living->keys.count && keys[low + *count].id == id;)
        ++*count;
    return low;
}

void sr_living_strands_release(struct sr_living_strands *living) {
    SR_RELEASE(living->list);
    SR_RELEASE(living->keys);
    SR_RELEASE(living->first_from);
}
