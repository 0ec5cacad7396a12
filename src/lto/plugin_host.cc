#include "plugin_host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <plugin-api.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdarg>
#include <map>

#include "reweld/base/mapped_file.h"
#include "reweld/base/serialization.h"
#include "reweld/elf/elf_file.h"
#include "reweld/lto/lto.h"

namespace reweld {
namespace {

// What the child hands back.
struct Reply {
  std::vector<Diagnostic> messages;
  std::vector<Claim> claims;
  CompiledCode code;
  static void fields(auto& self, auto& visit) { visit(self.messages, self.claims, self.code); }
};

enum class Task : u8 { read_symbols, compile };

// Exists only in the child. The interface's callbacks take no context, so they find it through `current`.
class Host {
 public:
  Host(const Options& options, std::span<const BytecodeFile> files, const File& channel)
      : options_(options), files_(files), channel_(channel) {
    current = this;
    reply_.claims.resize(files.size());
    for (const std::string& name : options.wrapped) wrapped_.push_back(name.c_str());
  }

  [[noreturn]] void serve(Task task) {
    attempt([&] {
      load_plugin();
      for (const BytecodeFile& file : files_) offer(file);
      if (task == Task::read_symbols) return;
      if (all_symbols_read_ == nullptr || all_symbols_read_() != LDPS_OK) fail(options_.plugin, ": compilation failed");
      collect_files();
    });
    if (task == Task::compile && cleanup_ != nullptr) cleanup_();
    finish();
  }

 private:
  static inline Host* current = nullptr;

  template <class Step>
  ld_plugin_status attempt(Step step) try {
    step();
    return LDPS_OK;
  } catch (const std::exception& error) {
    say(Severity::error, error.what());
    return LDPS_ERR;
  }

  // LLVM reports from several threads.
  void say(Severity severity, std::string text) {
    const std::lock_guard lock(mutex_);
    reply_.messages.push_back({severity, std::move(text)});
  }

  [[noreturn]] void finish() noexcept {
    const std::lock_guard lock(mutex_);
    RecordWriter writer;
    writer(reply_);
    channel_.write(writer.bytes());
    _exit(EXIT_SUCCESS);
  }

  void load_plugin() {
    void* const library = dlopen(options_.plugin.c_str(), RTLD_NOW);
    void* const onload = library == nullptr ? nullptr : dlsym(library, "onload");
    if (onload == nullptr) fail("cannot load the plugin ", options_.plugin, ": ", dlerror());
    std::vector<ld_plugin_tv> services = list_services();
    if (reinterpret_cast<ld_plugin_onload>(onload)(services.data()) != LDPS_OK || claim_file_ == nullptr) {
      fail(options_.plugin, ": the plugin did not start");
    }
  }

  [[nodiscard]] int output_kind() const {
    switch (options_.kind) {
      case OutputKind::relocatable: return LDPO_REL;
      case OutputKind::shared_library: return LDPO_DYN;
      case OutputKind::position_independent_executable: return LDPO_PIE;
      default: return LDPO_EXEC;
    }
  }

  template <auto kHook, class Handler>
  static ld_plugin_status keep_hook(Handler handler) {
    current->*kHook = handler;
    return LDPS_OK;
  }

  template <std::vector<std::string> CompiledCode::*kList>
  static ld_plugin_status add_to(const char* name) {
    (current->reply_.code.*kList).emplace_back(name);
    return LDPS_OK;
  }

  [[nodiscard]] std::vector<ld_plugin_tv> list_services() const {
    std::vector<ld_plugin_tv> services{
        {LDPT_MESSAGE, {.tv_message = message}},
        {LDPT_API_VERSION, {.tv_val = LD_PLUGIN_API_VERSION}},
        {LDPT_LINKER_OUTPUT, {.tv_val = output_kind()}},
        {LDPT_OUTPUT_NAME, {.tv_string = options_.output.c_str()}},
        {LDPT_REGISTER_CLAIM_FILE_HOOK, {.tv_register_claim_file = keep_hook<&Host::claim_file_>}},
        {LDPT_REGISTER_ALL_SYMBOLS_READ_HOOK, {.tv_register_all_symbols_read = keep_hook<&Host::all_symbols_read_>}},
        {LDPT_REGISTER_CLEANUP_HOOK, {.tv_register_cleanup = keep_hook<&Host::cleanup_>}},
        {LDPT_ADD_SYMBOLS, {.tv_add_symbols = add_symbols}},
        {LDPT_GET_SYMBOLS, {.tv_get_symbols = get_symbols}},
        {LDPT_GET_SYMBOLS_V2, {.tv_get_symbols = get_symbols}},
        {LDPT_GET_INPUT_FILE, {.tv_get_input_file = get_input_file}},
        {LDPT_RELEASE_INPUT_FILE, {.tv_release_input_file = [](const void*) { return LDPS_OK; }}},
        {LDPT_GET_VIEW, {.tv_get_view = get_view}},
        {LDPT_GET_WRAP_SYMBOLS, {.tv_get_wrap_symbols = get_wrap_symbols}},
        {LDPT_ADD_INPUT_FILE, {.tv_add_input_file = add_to<&CompiledCode::other_files>}},
        {LDPT_ADD_INPUT_LIBRARY, {.tv_add_input_library = add_to<&CompiledCode::libraries>}},
        {LDPT_SET_EXTRA_LIBRARY_PATH, {.tv_set_extra_library_path = add_to<&CompiledCode::directories>}},
    };
    for (const std::string& option : options_.plugin_options)
      services.push_back({LDPT_OPTION, {.tv_string = option.c_str()}});
    services.push_back({LDPT_NULL, {}});
    return services;
  }

  static const BytecodeFile& file_of(const void* handle) { return *static_cast<const BytecodeFile*>(handle); }
  Claim& claim_of(const BytecodeFile& file) { return reply_.claims[&file - files_.data()]; }

  ld_plugin_input_file describe(const BytecodeFile& file) {
    const File& opened = opened_.try_emplace(file.path, file.path, O_RDONLY).first->second;
    return {file.path.c_str(), opened.descriptor(), static_cast<off_t>(file.offset),
            static_cast<off_t>(file.content.size()), const_cast<BytecodeFile*>(&file)};
  }

  void offer(const BytecodeFile& file) {
    const ld_plugin_input_file description = describe(file);
    int claimed = 0;
    if (claim_file_(&description, &claimed) != LDPS_OK) fail(file.path, ": the plugin cannot read it");
    claim_of(file).claimed = claimed != 0;
  }

  // The plugin deletes its objects when it cleans up.
  void collect_files() {
    std::erase_if(reply_.code.other_files, [&](const std::string& path) {
      const std::string content = read_file(path);
      if (format_of(as_bytes(content)) != FileFormat::object) return false;
      reply_.code.objects.emplace_back(content.begin(), content.end());
      return true;
    });
  }

  static ld_plugin_status message(int level, const char* format, ...) {
    std::array<char, 16 * kKiB> text{};
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(text.data(), text.size(), format, arguments);
    va_end(arguments);
    current->say(level == LDPL_INFO ? Severity::note : (level == LDPL_WARNING ? Severity::warning : Severity::error),
                 text.data());
    if (level == LDPL_FATAL) current->finish();
    return LDPS_OK;
  }

  static ld_plugin_status add_symbols(void* handle, int count, const ld_plugin_symbol* symbols) {
    for (const ld_plugin_symbol& symbol : std::span(symbols, count)) {
      const char* const comdat = symbol.comdat_key != nullptr ? symbol.comdat_key : "";
      current->claim_of(file_of(handle))
          .symbols.push_back({symbol.name, comdat, symbol.size, symbol.def, symbol.visibility});
    }
    return LDPS_OK;
  }

  static ld_plugin_status get_symbols(const void* handle, int count, ld_plugin_symbol* symbols) {
    const std::vector<int>& resolutions = file_of(handle).resolutions;
    if (count != std::ssize(resolutions)) return LDPS_ERR;
    for (int i = 0; i < count; i++) symbols[i].resolution = resolutions[i];
    return LDPS_OK;
  }

  static ld_plugin_status get_input_file(const void* handle, ld_plugin_input_file* file) {
    return current->attempt([&] { *file = current->describe(file_of(handle)); });
  }

  static ld_plugin_status get_view(const void* handle, const void** view) {
    *view = file_of(handle).content.data();
    return LDPS_OK;
  }

  static ld_plugin_status get_wrap_symbols(u64* count, const char*** names) {
    *count = current->wrapped_.size();
    *names = current->wrapped_.data();
    return LDPS_OK;
  }

  const Options& options_;
  std::span<const BytecodeFile> files_;
  const File& channel_;
  std::vector<const char*> wrapped_;
  std::map<std::string, File> opened_;
  std::mutex mutex_;
  Reply reply_;
  ld_plugin_claim_file_handler claim_file_ = nullptr;
  ld_plugin_all_symbols_read_handler all_symbols_read_ = nullptr;
  ld_plugin_cleanup_handler cleanup_ = nullptr;
};

void prepare_child() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // A crash here is the plugin's, and the parent reports it.
  for (const int number : {SIGSEGV, SIGBUS}) std::signal(number, SIG_DFL);
  // Every file stays open, as plugins expect.
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

// With such an option, LLVM's plugin exits once it has done its part.
bool ends_link(std::string_view option) {
  return option == "emit-asm" || option == "emit-llvm" || option == "disable-output" ||
         option.starts_with("thinlto-index-only");
}

Reply ask(Task task, const Options& options, std::span<const BytecodeFile> files, Diagnostics& diagnostics) {
  const File channel = File::in_memory("the plugin's reply");
  const pid_t child = fork();
  if (child < 0) fail_with_errno("start a process for", options.plugin);
  if (child == 0) {
    prepare_child();
    Host(options, files, channel).serve(task);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (WIFSIGNALED(status)) fail(options.plugin, ": the plugin was killed: ", strsignal(WTERMSIG(status)));
  if (status == 0 && channel.status().stamp.size == 0 && std::ranges::any_of(options.plugin_options, ends_link))
    throw PluginWroteOutput{};
  if (status != 0 || channel.status().stamp.size == 0) fail(options.plugin, ": the plugin exited without a result");

  Reply reply;
  RecordReader(MappedFile(channel, MappedFile::Access::read).bytes())(reply);
  for (Diagnostic& message : reply.messages) diagnostics.add(message.severity, std::move(message.text));
  diagnostics.stop_if_errors();
  return reply;
}

}  // namespace

std::vector<Claim> read_bytecode_symbols(const Options& options, std::span<const BytecodeFile> files,
                                         Diagnostics& diagnostics) {
  return ask(Task::read_symbols, options, files, diagnostics).claims;
}

CompiledCode compile_bytecode(const Options& options, std::span<const BytecodeFile> files, Diagnostics& diagnostics) {
  return ask(Task::compile, options, files, diagnostics).code;
}

}  // namespace reweld
