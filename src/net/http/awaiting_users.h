#pragma once

#include "net/http/http.h"
#include "os/user_directory.h"

namespace heddle {

// Lets a handler look users up in `users` as if that never took time. When an answer is not in, the
// handler's response is dropped, and it gets the request again later. So it must change nothing
// before its last look-up. The directory must outlive the result, and all that it returns.
HttpHandler awaiting_users(EventLoop& loop, UserDirectory& users, HttpHandler handler);

}  // namespace heddle
