#include "search/explore/schedule_tree.h"

void sr_tree_begin(struct sr_tree_walk *walk, struct sr_period starts, bool warm,
                   sr_instant warm_at) {
    walk->starts = starts;
    walk->warm = warm;
    walk->warm_at = warm_at;
    walk->begun = false;
    walk->depth = 0;
}

bool sr_tree_at_leaf(const struct sr_tree_walk *walk) {
    return walk->depth == sr_stage_depth(walk->stage);
}

/* Its one cue stops a read, and moves nothing. */
static bool stops_reads(const struct sr_tree_walk *walk) {
    return sr_stage_depth(walk->stage) > walk->stage.advances;
}

static void overflow(struct sr_tree_walk *walk, struct sr_tree_node *node) {
    walk->overflowed |= !node->abandoned;
    node->abandoned = true;
}

uint32_t sr_tree_note_access(struct sr_tree_walk *walk, const struct sr_access *access) {
    struct sr_tree_node *node = &walk->path[walk->depth];
    node->wrote |= access->write;
    if (access->sample < walk->first_noted_sample || access->sample > walk->racing_sample)
        return SR_NO_INDEX;
    /* The runner repeats a run that seems to leak. */
    if (access->sample == walk->first_noted_sample && access->nth == 1)
        node->read_count = node->warming_reads = node->word_count = 0;
    if (node->read_count == SR_TREE_READS) {
        overflow(walk, node);
        return SR_NO_INDEX;
    }
    node->warming_reads += access->sample < walk->racing_sample;
    node->reads[node->read_count] =
        (struct sr_tree_read){access->address, access->length, access->copied, SR_NO_INDEX};
    return node->read_count++;
}

static bool is_before_cue(const struct sr_tree_node *node, uint32_t read, uint32_t byte) {
    uint32_t own = node->warming_reads + node->read;
    return read < own || (read == own && byte < node->byte);
}

void sr_tree_note_word(struct sr_tree_walk *walk, uint32_t read, uint32_t byte) {
    struct sr_tree_node *node = &walk->path[walk->depth];
    while (node > walk->path && is_before_cue(node, read, byte))
        node--;
    if (read >= node->read_count) /* the unwinder is not deterministic */
        return;
    uint32_t *last = &node->reads[read].last_word;
    for (uint32_t i = *last; i != SR_NO_INDEX; i = node->words[i].earlier)
        if (node->words[i].byte == byte)
            return;
    if (node->word_count == SR_TREE_READS) {
        overflow(walk, node);
        return;
    }
    node->words[node->word_count] = (struct sr_tree_word){read, byte, *last};
    *last = node->word_count++;
}

void sr_tree_abandon_node(struct sr_tree_walk *walk) {
    walk->path[walk->depth].abandoned = true;
}

static const struct sr_tree_read *racing_reads(const struct sr_tree_node *node, uint32_t *count) {
    *count = node->abandoned ? 0 : node->read_count - node->warming_reads;
    return node->reads + node->warming_reads;
}

/* Whether the event shares a byte with the read from `byte` on. A test only looks, but what it
 * sees may be the unwinder's write. */
static bool touches(const struct sr_event *event, const struct sr_tree_read *read, uint32_t byte) {
    return sr_ranges_overlap(event->address, sr_event_size(event), read->address + byte,
                             read->length - byte);
}

static bool touches_word(const struct sr_event *event, const struct sr_tree_node *node,
                         const struct sr_tree_word *word) {
    uint64_t address = node->reads[word->read].address + word->byte;
    return sr_ranges_overlap(event->address, sr_event_size(event), address,
                             SR_WORD - address % SR_WORD);
}

static bool is_idle(const struct sr_tree *tree, const struct sr_tree_node *node, sr_instant event) {
    return tree->idle_stores[event] && !node->wrote;
}

bool sr_tree_goes_by_use(const struct sr_tree *tree, const struct sr_tree_walk *walk) {
    return tree->by_use && !stops_reads(walk);
}

/* Whether only the words that were used count. A mapping also decides how much a read copies. */
static bool is_judged_by_use(const struct sr_tree *tree, const struct sr_tree_walk *walk,
                             const struct sr_event *event) {
    return sr_tree_goes_by_use(tree, walk) && !sr_event_is_mapping(event);
}

/* Of the node's reads from this one on. */
static bool could_change_run(const struct sr_tree *tree, const struct sr_tree_walk *walk,
                             const struct sr_tree_node *node, uint32_t first_read,
                             const struct sr_event *event) {
    if (is_judged_by_use(tree, walk, event)) {
        for (uint32_t i = 0; i < node->word_count; i++)
            if (touches_word(event, node, &node->words[i]))
                return true;
        return false;
    }
    for (uint32_t i = first_read; i < node->read_count; i++)
        if (touches(event, &node->reads[i], i == first_read ? node->byte : 0))
            return true;
    return false;
}

/* The first instant after the node's own, up to `last`, that could give another outcome for the
 * reads from its cue on. last + 1 if there is none. */
static sr_instant find_next_instant(const struct sr_tree *tree, const struct sr_tree_walk *walk,
                                    const struct sr_tree_node *node, sr_instant last) {
    bool is_root = node == walk->path;
    bool judged = is_root || sr_tree_at_leaf(walk);
    uint32_t first_read = is_root ? 0 : node->warming_reads + node->read;
    sr_instant instant = node->instant + 1;
    while (instant <= last && !node->abandoned && !(judged && tree->truth_changes[instant]) &&
           (is_idle(tree, node, instant - 1) ||
            !could_change_run(tree, walk, node, first_read,
                              &tree->timeline->events.items[instant - 1])))
        instant++;
    return instant;
}

/* The offset in the read of the last word that it tried to copy. */
static uint32_t find_last_word(const struct sr_tree *tree, const struct sr_tree_read *read) {
    uint32_t last = read->length == 0 || !tree->tears ? 0 : SR_MIN(read->copied, read->length - 1);
    return last - (uint32_t)SR_MIN((read->address + last) % SR_WORD, last);
}

/* The first offset from `byte` on at which the event can tear the read, or UINT32_MAX. A read
 * keeps its pages, so a mapping matters only before it, or where it stopped short. */
static uint32_t find_tear(const struct sr_tree *tree, const struct sr_event *event,
                          const struct sr_tree_read *read, uint32_t byte) {
    if (byte >= read->length || !touches(event, read, byte))
        return UINT32_MAX;
    if (!tree->tears || (byte == 0 && sr_event_is_mapping(event)))
        return byte == 0 ? 0 : UINT32_MAX;
    if (sr_event_is_mapping(event))
        return read->copied >= byte && read->copied < read->length &&
                       touches(event, read, read->copied)
                   ? read->copied
                   : UINT32_MAX;
    uint64_t from = read->address + byte;
    uint64_t first = from - event->address < sr_event_size(event) ? from : event->address;
    uint64_t offset = first - read->address;
    offset -= SR_MIN(first % SR_WORD, offset);
    if (offset < byte)
        offset = first - first % SR_WORD + SR_WORD - read->address;
    bool reached = offset <= read->copied && offset < read->length;
    return reached && touches(event, read, (uint32_t)offset) ? (uint32_t)offset : UINT32_MAX;
}

/* Puts *child at the first place in this read, from its own byte on, where an advance matters, and
 * at the first instant for which it does. */
static bool place_in_read(const struct sr_tree *tree, const struct sr_tree_walk *walk,
                          const struct sr_tree_node *parent, struct sr_tree_node *child) {
    uint32_t count;
    const struct sr_tree_read *read = &racing_reads(parent, &count)[child->read];
    uint32_t from = SR_MAX(child->byte, child->read == 0); /* before that is only a later start */
    uint32_t best = UINT32_MAX;
    if (child->read + 1 == count && find_last_word(tree, read) >= from) {
        best = find_last_word(tree, read);
        child->instant = parent->instant + 1;
    }
    for (sr_instant now = parent->instant; now < walk->horizon && best != from; now++) {
        const struct sr_event *event = &tree->timeline->events.items[now];
        if (tree->tears && is_judged_by_use(tree, walk, event))
            continue; /* place_at_word has it */
        uint32_t tear = find_tear(tree, event, read, from);
        if (tear < best && !is_idle(tree, parent, now)) {
            best = tear;
            child->instant = now + 1;
        }
    }
    child->byte = best;
    return best != UINT32_MAX;
}

/* The first instant by which a byte of the read before the child's own has changed. */
static sr_instant find_first_tear(const struct sr_tree *tree, const struct sr_tree_walk *walk,
                                  const struct sr_tree_node *parent,
                                  const struct sr_tree_node *child) {
    uint32_t count;
    struct sr_tree_read head = racing_reads(parent, &count)[child->read];
    head.length = child->byte;
    /* The place before the read is a later start, or is the parent's. */
    if (child->byte == 0 || child->read == parent->read)
        return 0;
    sr_instant now = parent->instant;
    while (now < walk->horizon &&
           (is_idle(tree, parent, now) || !touches(&tree->timeline->events.items[now], &head, 0)))
        now++;
    return now + 1;
}

uint32_t sr_tree_cue_bytes(const struct sr_tree_node *node) {
    return node->instant < node->tears_from ? 0 : node->byte;
}

/* Puts *child before a word that was used, at the first instant by which it has changed. */
static bool place_at_word(const struct sr_tree *tree, const struct sr_tree_walk *walk,
                          const struct sr_tree_node *parent, struct sr_tree_node *child) {
    const struct sr_tree_word *word = &parent->words[child->word];
    uint32_t count;
    const struct sr_tree_read *reads = racing_reads(parent, &count);
    if (word->read < parent->warming_reads || count == 0)
        return false;
    child->read = word->read - parent->warming_reads;
    child->byte = word->byte;
    /* The parent's own place would be another instant for it, and the last word is done. */
    if ((child->read == parent->read && child->byte == parent->byte) ||
        (child->read + 1 == count && child->byte == find_last_word(tree, &reads[child->read])))
        return false;
    for (sr_instant now = parent->instant; now < walk->horizon; now++) {
        const struct sr_event *event = &tree->timeline->events.items[now];
        child->instant = now + 1;
        if (touches_word(event, parent, word) && !sr_event_is_mapping(event) &&
            !is_idle(tree, parent, now))
            return true;
    }
    return false;
}

/* From the child's own place on: first those in each read, and then those of the parent's words,
 * which grow in number as its children run. */
static bool find_place(const struct sr_tree *tree, const struct sr_tree_walk *walk,
                       const struct sr_tree_node *parent, struct sr_tree_node *child) {
    uint32_t count;
    racing_reads(parent, &count);
    for (; child->word == SR_NO_INDEX && child->read < count; child->read++, child->byte = 0)
        if (place_in_read(tree, walk, parent, child))
            return true;
    for (child->word++; tree->tears && child->word < parent->word_count; child->word++)
        if (place_at_word(tree, walk, parent, child))
            return true;
    return false;
}

static sr_instant finish_step(const struct sr_tree *tree, sr_instant instant) {
    if (!tree->whole_steps)
        return instant;
    for (size_t i = 0; i < tree->timeline->step_starts.count; i++)
        if (tree->timeline->step_starts.items[i] >= instant)
            return tree->timeline->step_starts.items[i];
    return SR_MAX(instant, sr_timeline_end(tree->timeline));
}

static bool place_advance(const struct sr_tree *tree, const struct sr_tree_walk *walk,
                          const struct sr_tree_node *parent, struct sr_tree_node *child) {
    if (parent->instant >= walk->horizon || !find_place(tree, walk, parent, child))
        return false;
    child->instant = finish_step(tree, child->instant);
    child->tears_from = find_first_tear(tree, walk, parent, child);
    return true;
}

/* A read fails (0 bytes), or is cut at each power of two from a word up, or a byte short. A
 * kill is placed as a failure is. */
static bool place_next_fault(const struct sr_tree_walk *walk, const struct sr_tree_node *parent,
                             struct sr_tree_node *child) {
    uint32_t count;
    uint32_t copied = racing_reads(parent, &count)[child->read].copied;
    if (walk->stage.form == SR_STAGE_FAULTS && child->byte + 1 < copied) {
        child->byte = (uint32_t)SR_MIN(SR_MAX(2 * (uint64_t)child->byte, SR_WORD), copied - 1);
        return true;
    }
    child->byte = 0;
    return ++child->read < count;
}

static bool descend(const struct sr_tree *tree, struct sr_tree_walk *walk) {
    const struct sr_tree_node *parent = &walk->path[walk->depth];
    struct sr_tree_node *child = &walk->path[walk->depth + 1];
    uint32_t count;
    racing_reads(parent, &count);
    child->read = parent->read;
    child->byte = walk->depth == 0 ? 0 : parent->byte + 1;
    child->instant = parent->instant;
    child->word = SR_NO_INDEX;
    child->tears_from = 0;
    bool placed = stops_reads(walk) ? count > 0 : place_advance(tree, walk, parent, child);
    walk->depth += placed;
    return placed;
}

static bool move_to_sibling(const struct sr_tree *tree, struct sr_tree_walk *walk) {
    const struct sr_tree_node *parent = &walk->path[walk->depth - 1];
    struct sr_tree_node *node = &walk->path[walk->depth];
    if (stops_reads(walk))
        return place_next_fault(walk, parent, node);
    node->instant = finish_step(tree, find_next_instant(tree, walk, node, walk->horizon));
    if (node->instant <= walk->horizon)
        return true;
    node->byte++;
    return place_advance(tree, walk, parent, node);
}

/* The root stands for every start up to the next, so it must reach as far as the last of them. By
 * use, its children may yet bring the next start nearer, which does no harm. */
static void set_horizon(const struct sr_tree *tree, struct sr_tree_walk *walk) {
    walk->horizon = sr_timeline_end(tree->timeline);
    if (tree->span == 0)
        return;
    uint64_t last_start = find_next_instant(tree, walk, walk->path, walk->starts.last) - 1;
    walk->horizon = (sr_instant)SR_MIN(walk->horizon, last_start + tree->span);
}

static bool move_on(const struct sr_tree *tree, struct sr_tree_walk *walk) {
    if (walk->depth == 0)
        set_horizon(tree, walk);
    if (!sr_tree_at_leaf(walk) && descend(tree, walk))
        return true;
    for (; walk->depth > 0; walk->depth--)
        if (move_to_sibling(tree, walk))
            return true;
    walk->path[0].instant = find_next_instant(tree, walk, walk->path, walk->starts.last);
    return walk->path[0].instant <= walk->starts.last;
}

bool sr_tree_next(const struct sr_tree *tree, struct sr_tree_walk *walk) {
    if (!walk->begun)
        walk->path[0].instant = walk->starts.first;
    else if (!move_on(tree, walk))
        return false;
    walk->begun = true;
    struct sr_tree_node *node = &walk->path[walk->depth];
    node->read_count = node->warming_reads = node->word_count = 0;
    node->abandoned = node->wrote = false;
    return true;
}

/* Appends the case's samples that are over by `start`, and returns how many. The last one that
 * begins just then is left out: the racing sample takes its place. */
static uint32_t add_earlier_samples(const struct sr_schedule *own, sr_instant start,
                                    struct sr_schedule *schedule) {
    const struct sr_cue *cues = own->cues.items;
    uint32_t samples = 0;
    for (size_t first = 0, end; first < own->cues.count; first = end) {
        bool over = cues[first].instant <= start;
        for (end = first + 1; end < own->cues.count && cues[end].action != SR_CUE_SAMPLE; end++)
            over &= cues[end].action != SR_CUE_KILL &&
                    (cues[end].action != SR_CUE_ADVANCE || cues[end].instant <= start);
        if (cues[first].action != SR_CUE_SAMPLE)
            continue;
        bool last_here = end == own->cues.count || cues[end].instant > start;
        if (!over || (cues[first].instant == start && last_here))
            break;
        for (size_t i = first; i < end; i++)
            *SR_PUSH(schedule->cues) = cues[i];
        samples++;
    }
    return samples;
}

void sr_tree_schedule(const struct sr_tree *tree, struct sr_tree_walk *walk,
                      struct sr_schedule *schedule) {
    struct sr_cue sample = {.action = SR_CUE_SAMPLE, .instant = walk->path[0].instant};
    schedule->cues.count = 0;
    uint32_t earlier = walk->warm_at != SR_FOREVER;
    if (earlier > 0)
        *SR_PUSH(schedule->cues) =
            (struct sr_cue){.action = SR_CUE_SAMPLE, .instant = walk->warm_at};
    else if (walk->warm)
        earlier = add_earlier_samples(tree->own, sample.instant, schedule);
    walk->first_noted_sample = walk->racing_sample = earlier + 1;
    if (walk->warm && earlier == 0) {
        *SR_PUSH(schedule->cues) = sample;
        walk->racing_sample++;
    }
    *SR_PUSH(schedule->cues) = sample;
    for (uint32_t i = 1; i <= walk->depth; i++) {
        const struct sr_tree_node *node = &walk->path[i];
        enum sr_cue_action fault = walk->stage.form == SR_STAGE_KILLS ? SR_CUE_KILL
                                   : node->byte == 0                  ? SR_CUE_FAIL
                                                                      : SR_CUE_CUT;
        *SR_PUSH(schedule->cues) = (struct sr_cue){
            .action = stops_reads(walk) ? fault : SR_CUE_ADVANCE,
            .instant = node->instant,
            .nth = node->read + 1,
            .bytes = sr_tree_cue_bytes(node),
        };
    }
}
