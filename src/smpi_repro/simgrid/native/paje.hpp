// Writes a Paje file as the events come, with SimGrid's own names for types and variables.
#pragma once

#include "output.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace paje {

// The numbers that HEADER gives them, which are SimGrid's.
enum class Event {
  DefineValue = 5,
  CreateContainer = 6,
  DestroyContainer = 7,
  SetVariable = 8,
  PushState = 12,
  PopState = 13,
  StartLink = 15,
  EndLink = 16,
};

// Aliases of the types that HEADER defines.
constexpr std::string_view ROOT = "0", HOST = "H", LINK = "L", RANK = "R";
constexpr std::string_view SPEED = "s", CORE_COUNT = "c", SPEED_USED = "u";
constexpr std::string_view BANDWIDTH = "b", LATENCY = "t", BANDWIDTH_USED = "w";
constexpr std::string_view IS_FATPIPE = "f", IS_WIFI = "i", STATE = "S", MESSAGE = "M";

constexpr std::string_view HEADER = R"(%EventDef PajeDefineContainerType 0
% Alias string
% Type string
% Name string
%EndEventDef
%EventDef PajeDefineVariableType 1
% Alias string
% Type string
% Name string
% Color color
%EndEventDef
%EventDef PajeDefineStateType 2
% Alias string
% Type string
% Name string
%EndEventDef
%EventDef PajeDefineLinkType 4
% Alias string
% Type string
% StartContainerType string
% EndContainerType string
% Name string
%EndEventDef
%EventDef PajeDefineEntityValue 5
% Alias string
% Type string
% Name string
% Color color
%EndEventDef
%EventDef PajeCreateContainer 6
% Time date
% Alias string
% Type string
% Container string
% Name string
%EndEventDef
%EventDef PajeDestroyContainer 7
% Time date
% Type string
% Name string
%EndEventDef
%EventDef PajeSetVariable 8
% Time date
% Type string
% Container string
% Value double
%EndEventDef
%EventDef PajePushState 12
% Time date
% Type string
% Container string
% Value string
%EndEventDef
%EventDef PajePopState 13
% Time date
% Type string
% Container string
%EndEventDef
%EventDef PajeStartLink 15
% Time date
% Type string
% Container string
% Value string
% StartContainer string
% Key string
% Size double
%EndEventDef
%EventDef PajeEndLink 16
% Time date
% Type string
% Container string
% Value string
% EndContainer string
% Key string
%EndEventDef
0 H 0 HOST
0 L 0 LINK
0 R H MPI
1 s H speed "1 1 1"
1 c H core_count "1 1 1"
1 u H speed_used "0.5 0.5 0.5"
1 b L bandwidth "1 1 1"
1 t L latency "1 1 1"
1 w L bandwidth_used "0.5 0.5 0.5"
1 f L is_fatpipe "1 1 1"
1 i L is_wifi "1 1 1"
2 S R MPI_STATE
4 M 0 R R MPI_LINK
)";

// Paje has no way to escape a quotation mark or a line break. A mark is safe only inside a bare
// word.
inline std::string quote(std::string text) {
  bool is_one_word = text.find_first_of(" \t\n#") == std::string::npos;
  if (is_one_word && text.find('"') != std::string::npos && text.front() != '"')
    return text;
  std::replace(text.begin(), text.end(), '"', '\'');
  std::replace(text.begin(), text.end(), '\n', ' ');
  return '"' + text + '"';
}

class Writer {
public:
  // With an empty path, nothing is written.
  Writer(const std::string& path, std::string_view comments) {
    if (path.empty())
      return;
    file_.emplace(path);
    file_->append(comments);
    file_->append(HEADER);
  }

  template <class... Fields>
  void write(Event event, const Fields&... fields) {
    if (not file_)
      return;
    char* end = file_->room_for(((most_bytes(fields) + 1) + ... + (NUMBER_BYTES + 1)));
    end = put(end, static_cast<long long>(event));
    ((*end++ = ' ', end = put(end, fields)), ...);
    *end++ = '\n';
    file_->ends_at(end);
  }

  // Where the next line will start.
  Output::Offset offset() const { return file_ ? file_->offset() : 0; }

  // Turns a line that is already written into a comment.
  void retract(Output::Offset line) {
    if (file_)
      file_->overwrite(line, '#');
  }

  void close() {
    if (file_)
      file_->close();
  }

private:
  static constexpr size_t NUMBER_BYTES = 32;

  struct Written {
    uint64_t bits = 0;
    size_t size = 1;
    char digits[NUMBER_BYTES] = "0";
  };

  static size_t most_bytes(std::string_view text) { return text.size(); }
  static size_t most_bytes(double) { return NUMBER_BYTES; }

  // Each gives the end of what it has put there. Words are too short to be worth a call.
  static char* put(char* place, std::string_view text) {
    for (char letter : text)
      *place++ = letter;
    return place;
  }

  static char* put(char* place, long long number) {
    return std::to_chars(place, place + NUMBER_BYTES, number).ptr;
  }

  // Times and loads recur, and finding their digits is most of the work of writing a line.
  char* put(char* place, double number) {
    uint64_t bits;
    std::memcpy(&bits, &number, sizeof bits);
    Written& written = recent_[(bits * 0x9E3779B97F4A7C15) >> 56];
    if (std::exchange(written.bits, bits) != bits)
      written.size = with_all_its_digits(number, written.digits);
    std::memcpy(place, written.digits, NUMBER_BYTES);
    return place + written.size;
  }

  // Those that it takes to read the same double back. Gives how many they are.
  static size_t with_all_its_digits(double number, char* digits) {
#ifdef __cpp_lib_to_chars
    return std::to_chars(digits, digits + NUMBER_BYTES, number).ptr - digits;
#else
    return std::snprintf(digits, NUMBER_BYTES, "%.17g", number);
#endif
  }

  std::optional<Output> file_;
  std::array<Written, 256> recent_; // by a byte's worth of hash
};

} // namespace paje
