// Ranges in the order of their addresses, with no memory of its own: a treap, whose priorities are
// hashes. A node has `begin`, and the pointers `below` and `above`.
#pragma once

#include "block.hpp"

HOOKCHECK_DETAIL_GUARD_BEGIN

inline word priority_of(address begin) { return (begin ^ begin * scatter >> 32) * scatter; }

/// The last node that begins at or before `where`, or null.
template <class Node>
Node* last_up_to(Node* root, address where) {
  Node* found = nullptr;
  for (; root != nullptr; root = root->begin <= where ? root->above : root->below) {
    if (root->begin <= where) found = root;
  }
  return found;
}

/// The first node that begins at or behind `where`, or null.
template <class Node>
Node* first_from(Node* root, address where) {
  Node* found = nullptr;
  for (; root != nullptr; root = root->begin >= where ? root->below : root->above) {
    if (root->begin >= where) found = root;
  }
  return found;
}

/// No other node may have its `begin`.
template <class Node>
void insert(Node*& root, Node& added) {
  Node** place = &root;
  while (*place != nullptr && priority_of((*place)->begin) > priority_of(added.begin))
    place = added.begin < (*place)->begin ? &(*place)->below : &(*place)->above;
  Node** lower = &added.below;
  Node** upper = &added.above;
  for (Node* rest = *place; rest != nullptr;) {
    const bool is_lower = rest->begin < added.begin;
    Node**& side = is_lower ? lower : upper;
    *side = rest;
    side = is_lower ? &rest->above : &rest->below;
    rest = *side;
  }
  *lower = *upper = nullptr;
  *place = &added;
}

template <class Node>
void erase(Node*& root, const Node& gone) {
  Node** place = &root;
  while (*place != &gone)
    place = gone.begin < (*place)->begin ? &(*place)->below : &(*place)->above;
  Node* lower = gone.below;
  Node* upper = gone.above;
  while (lower != nullptr && upper != nullptr) {
    const bool is_lower = priority_of(lower->begin) > priority_of(upper->begin);
    Node*& side = is_lower ? lower : upper;
    *place = side;
    place = is_lower ? &side->above : &side->below;
    side = *place;
  }
  *place = lower != nullptr ? lower : upper;
}

HOOKCHECK_DETAIL_GUARD_END
