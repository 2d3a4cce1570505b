#pragma once

namespace heddle::yarn {

// Debian 12's DIGEST-MD5 plug-in fetches RC4 from OpenSSL at each login with privacy, and never
// frees it, which loses 5 kB each time. While one of these lives, such a fetch on its thread gets
// one more reference to a single cipher. That is just as right for a plug-in that does free it.
class SharedRc4 {
 public:
  SharedRc4();
  SharedRc4(const SharedRc4&) = delete;
  ~SharedRc4();
};

}  // namespace heddle::yarn
