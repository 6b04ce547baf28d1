// The fabrics and domains that libfabric has open, and their providers. Each private layout is
// entered and left by a record of its public interface, which confirms it.
#pragma once

#include "../stack/names.hpp"
#include "../sys/mappings.hpp"
#include "recognise.hpp"

HOOKCHECK_DETAIL_PLAIN_BEGIN

/// Every object of libfabric starts with its class.
inline constexpr address fabric_class = 1, domain_class = 2;

/// A short string that may be anywhere; empty if it cannot be read.
inline text read_name(const safe_reader& reader, address where, arena& memory) {
  char name[64] = {};
  const std::size_t to_end_of_page = page_size() - where % page_size();
  return reader.read(where, name, sizeof name - 1) ||
                 (to_end_of_page < sizeof name && reader.read(where, name, to_end_of_page))
             ? copy(memory, name)
             : "";
}

/// `info->fabric_attr->prov_name`, such as "verbs;ofi_rxm".
inline text provider_in_info(const safe_reader& reader, address info, arena& memory) {
  struct fi_info_start {
    address next;
    std::uint64_t capabilities, mode;
    std::uint32_t address_format;
    address between[9];
    address fabric_attributes;
  };
  const address attributes = reader.word_at(info + offsetof(fi_info_start, fabric_attributes));
  return read_name(reader, reader.word_at(attributes + 2 * sizeof(address)), memory);
}

/// Such a provider reads and writes a buffer by its address, so a registration holds no pages. rxd
/// copies each transfer into datagrams of its own.
inline bool copies_every_transfer(text provider) {
  return contains(provider, ";ofi_rxd") || matches("tcp tcp;* sockets udp", provider);
}

/// A fabric or a domain points to its `fi_provider`. Returns the word behind that pointer, which in
/// a domain is its name, and sets `provider`.
inline address find_provider(const object& owner, const safe_reader& reader, address opened,
                             text& provider, arena& memory) {
  struct fi_provider_start {
    std::uint32_t versions[2];
    address context[4], name, getinfo;
  };
  address words[40] = {};
  std::size_t count = 40;
  while (count > 8 && !reader.read(opened, words, count * sizeof(address))) --count;
  for (std::size_t at = 5; at + 1 < count; ++at) {
    if (words[at] % sizeof(address) != 0 || !lies_in(owner.image, words[at], PF_W) ||
        !lies_in(owner.image, words[at] + offsetof(fi_provider_start, getinfo), PF_W))
      continue;
    const address name = reader.word_at(words[at] + offsetof(fi_provider_start, name));
    const address function = reader.word_at(words[at] + offsetof(fi_provider_start, getinfo));
    if (!lies_in(owner.image, name, PF_R) || !lies_in(owner.image, function, PF_X)) continue;
    // Another table of functions may look alike so far.
    const text word = read_name(reader, name, memory);
    if (word.size() < 3 ||
        word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != text::npos)
      continue;
    provider = word;
    return words[at + 1];
  }
  return 0;
}

/// verbs names its domains for unreliable datagrams so.
inline bool is_datagram_domain(const object& owner, const safe_reader& reader, address domain,
                               arena& memory) {
  text provider;
  const address name = reader.word_at(domain) == domain_class
                           ? find_provider(owner, reader, domain, provider, memory)
                           : 0;
  return same(provider, "verbs") && contains(read_name(reader, name, memory), "-dgram");
}

/// The open fabrics are in a ring whose head is a variable. A fabric has its place in the ring
/// right behind its public part.
__attribute__((no_sanitize_address, no_sanitize_thread)) inline list<text> open_providers(
    const object& owner, arena& memory) {
  constexpr address public_part = 5 * sizeof(address);
  const range<address> words = variables_of(owner.image, false);
  const safe_reader reader;
  const auto may_be_on_heap = [&](address word) {
    return word > 0xffff && word % sizeof word == 0 &&
           word - owner.begin >= owner.end - owner.begin;
  };
  list<text> providers;
  for (const volatile address* head = words.begin(); head + 1 < words.end(); ++head) {
    if (!may_be_on_heap(head[0]) || !may_be_on_heap(head[1]) ||
        reader.word_at(head[0] + sizeof(address)) != address_of(head))
      continue;
    address place = head[0];
    for (int left = 256; left > 0 && reader.word_at(place - public_part) == fabric_class; --left) {
      text provider;
      find_provider(owner, reader, place - public_part, provider, memory);
      if (!provider.empty()) providers.insert(memory, provider);
      place = reader.word_at(place);
      if (place == address_of(head)) return providers;
    }
  }
  return providers;
}

HOOKCHECK_DETAIL_PLAIN_END
