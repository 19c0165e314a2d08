#include "spate/cli/sql_shell.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <thread>

#include <unistd.h>

#include "spate/base/strings.h"
#include "spate/cli/shell/interrupts.h"
#include "spate/cli/shell/line_editor.h"
#include "spate/cli/shell/statement_runner.h"
#include "spate/sql/lexer.h"
#include "spate/storage/file_system.h"

namespace spate {
namespace {

constexpr int kInterruptedStatus = 130;

void PrintError(const Error& error, std::string_view place = "") {
  std::fputs(Format("{}{}\n", place, error.ToString()).c_str(), stderr);
}

// It may be a pipe, which the FileSystem does not read.
Result<std::string> ReadScript(const std::optional<std::string>& path) {
  std::FILE* file = path ? std::fopen(path->c_str(), "rb") : stdin;
  std::string text;
  char buffer[1 << 16];
  while (file && !std::feof(file) && !std::ferror(file))
    text.append(buffer, std::fread(buffer, 1, sizeof(buffer), file));
  const int problem = !file || std::ferror(file) ? errno : 0;
  if (file && path) std::fclose(file);
  if (problem != 0) return IoError("Cannot read {}: {}.", path.value_or("standard input"), std::strerror(problem));
  return text;
}

// Runs statements in order, and stops at the first that fails.
class ScriptRun {
 public:
  ScriptRun(StatementRunner& runner, std::string_view text, std::optional<std::string> file)
      : runner_(runner),
        text_(text),
        file_(std::move(file)),
        interrupts_(std::bind_front(&StatementRunner::Drain, &runner)) {}

  int Run() {
    const Status status = RunStatements();
    if (status.ok()) return 0;
    if (cancellation().cancelled()) return interrupts_.drained_streams() ? 0 : kInterruptedStatus;
    PrintError(status.error(), !file_             ? ""
                               : current_.empty() ? *file_ + ": "
                                                  : Format("{}:{}: ", *file_, LineOf(current_)));
    return 1;
  }

 private:
  const Cancellation& cancellation() const { return interrupts_.cancellation(); }
  size_t LineOf(std::string_view sql) const {
    return 1 + static_cast<size_t>(std::count(text_.data(), sql.data(), '\n'));
  }

  Status RunStatements() {
    Script script = SplitStatements(text_);
    if (!script.rest.empty()) script.statements.push_back(script.rest);
    for (const std::string_view sql : script.statements) {
      current_ = sql;
      SPATE_TRY(cancellation().Check());
      Result<Statement> statement = runner_.Parse(sql);
      // Again at its place, so that the error counts the script's lines.
      if (!statement.ok()) return runner_.Parse(std::string(LineOf(sql) - 1, '\n').append(sql)).TakeError();
      if (Pipeline::Declares(*statement) || std::holds_alternative<statement::CreateView>(*statement)) {
        definitions_.push_back(*std::move(statement));
        definition_texts_.push_back(sql);
        continue;
      }
      SPATE_TRY(RunDefinitions());
      current_ = sql;
      SPATE_TRY(runner_.Run(*statement, cancellation()));
    }
    SPATE_TRY(RunDefinitions());
    return AwaitPipeline();
  }

  // Definitions that follow one another are one pipeline, unless they are all views.
  Status RunDefinitions() {
    const std::vector<Statement> definitions = std::exchange(definitions_, {});
    const std::vector<std::string_view> texts = std::exchange(definition_texts_, {});
    current_ = {};
    if (std::ranges::any_of(definitions, Pipeline::Declares)) return runner_.RunPipeline(definitions, cancellation());
    for (size_t i = 0; i < definitions.size(); ++i) {
      current_ = texts[i];
      SPATE_TRY(runner_.Run(definitions[i], cancellation()));
    }
    return {};
  }

  Status AwaitPipeline() {
    current_ = {};
    while (runner_.pipeline_running() && !cancellation().cancelled()) {
      Status status = runner_.TendPipeline(cancellation());
      if (!status.ok() && !cancellation().cancelled()) return status;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    return {};
  }

  StatementRunner& runner_;
  std::string_view text_;
  std::optional<std::string> file_;
  Interrupts interrupts_;
  std::string_view current_;  // The statement that an error is about, if it is about one.
  std::vector<Statement> definitions_;
  std::vector<std::string_view> definition_texts_;
};

bool IsFarewell(std::string_view sql) {
  return EqualsIgnoreCase(Trim(sql), "exit") || EqualsIgnoreCase(Trim(sql), "quit");
}

class InteractiveShell {
 public:
  explicit InteractiveShell(StatementRunner& runner)
      : runner_(runner),
        interrupts_(std::bind_front(&StatementRunner::Drain, &runner)),
        editor_([this] { return KeepWaiting(); }) {}

  int Run() {
    std::puts("Spate SQL. End a statement with a semicolon; leave with exit or Ctrl-D.");
    std::string typed;
    while (!interrupts_.terminating()) {
      interrupts_.Rearm();
      const std::optional<std::string> line = editor_.ReadLine(typed.empty() ? "spate> " : "     > ");
      if (!line) {
        std::puts("");
        if (!interrupts_.cancellation().cancelled()) break;
        typed.clear();
        continue;
      }
      typed += *line;
      const Script script = SplitStatements(typed);
      if (IsFarewell(typed)) break;
      if (!script.rest.empty()) continue;
      if (!script.statements.empty()) editor_.Remember(std::string(Trim(typed)));
      if (!RunAll(script.statements)) break;
      typed.clear();
    }
    return 0;
  }

 private:
  bool KeepWaiting() {
    const Cancellation& cancellation = interrupts_.cancellation();
    const Status status = runner_.TendPipeline(cancellation);
    if (!status.ok() && !cancellation.cancelled()) PrintError(status.error(), "\n");
    return !cancellation.cancelled();
  }

  // Up to the first that fails. False if the user leaves.
  bool RunAll(const std::vector<std::string_view>& statements) {
    const Cancellation& cancellation = interrupts_.cancellation();
    for (const std::string_view sql : statements) {
      if (IsFarewell(sql) && !cancellation.cancelled()) return false;
      const Status status = RunOne(sql, cancellation);
      if (status.ok()) continue;
      PrintError(status.error(), cancellation.cancelled() ? "\n" : "");
      break;
    }
    return true;
  }

  Status RunOne(std::string_view sql, const Cancellation& cancellation) {
    SPATE_TRY(cancellation.Check());  // Ctrl-C may have ended the one before without an error.
    return runner_.Run(SPATE_TRY(runner_.Parse(sql)), cancellation);
  }

  StatementRunner& runner_;
  Interrupts interrupts_;
  LineEditor editor_;
};

}  // namespace

int RunSqlShell(Engine& engine, const SqlShellOptions& options) {
  const RowFormat format = options.format == "csv"    ? RowFormat::kCsv
                           : options.format == "json" ? RowFormat::kJson
                                                      : RowFormat::kTable;
  const bool interactive = !options.statements && !options.file && isatty(STDIN_FILENO);
  StatementRunner runner(engine, {format, options.available_now, interactive});
  if (interactive) return InteractiveShell(runner).Run();
  const Result<std::string> text = options.statements ? *options.statements : ReadScript(options.file);
  if (text.ok()) return ScriptRun(runner, *text, options.file).Run();
  PrintError(text.error());
  return 1;
}

}  // namespace spate
