// Hashes every number of a `World` through the generated types.
#include "world.h"

using Hash = unsigned long long;

template <class... Numbers> static void mix(Hash& hash, Numbers... numbers) {
  ((hash = hash * 31 + static_cast<Hash>(numbers)), ...);
}

static void mix_tree(Hash& hash, const Node& node) {
  mix(hash, node.value, node.kids.size());
  for (const Node& kid : node.kids) mix_tree(hash, kid);
}

extern "C" Hash walk(const World* world) {
  Hash hash = 0;
  mix(hash, world->tag, world->flags);
  for (const Event& event : world->events) {
    mix(hash, event.id, event.tracks.size());
    for (auto mark : event.marks) mix(hash, mark);
    for (cunest::size_type i = 0; i < event.blob.size(); ++i) mix(hash, event.blob[i]);
    for (const Track& track : event.tracks) {
      for (auto axis : track.position) mix(hash, axis);
      for (const Hit& hit : track.hits) mix(hash, hit.a, hit.b, hit.c);
      for (int sample : track.samples) mix(hash, sample);
    }
  }
  for (const Node& tree : world->trees) mix_tree(hash, tree);
  for (const Page& page : world->pages) mix(hash, page.number);
  return hash;
}
