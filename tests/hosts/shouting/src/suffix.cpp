#include <string>

// Its constructor adds to it, so running that twice shows as surely as never running it.
static int runs;
static const std::string text(++runs, '!');

extern "C" const char *suffix() { return text.empty() ? " (not constructed)" : text.c_str(); }
