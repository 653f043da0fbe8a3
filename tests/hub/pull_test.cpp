#include "hub/pull.h"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <future>
#include <sstream>

#include "hub/checkpoint.h"
#include "hub/checksum.h"
#include "hub/gguf_choice.h"
#include "hub/mock_hub.h"
#include "hub/store.h"
#include "model/model.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using testing::MockHub;

std::string contents(const fs::path& path) { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); }

std::string gguf_bytes(int seed) {
    std::string bytes = "GGUF";
    for (int i = 0; bytes.size() < 5000; ++i) bytes += std::to_string(i * seed);
    return bytes.substr(0, 5000);
}

// Sets variables, or unsets those given as null, until it is destroyed.
class Environment {
public:
    Environment(std::initializer_list<std::pair<const char*, const char*>> variables) {
        for (const auto& [name, value] : variables) {
            const char* old = std::getenv(name);
            before_[name] = old != nullptr ? std::optional<std::string>(old) : std::nullopt;
            set(name, value);
        }
    }
    Environment(const Environment&) = delete;
    Environment& operator=(const Environment&) = delete;
    ~Environment() {
        for (const auto& [name, value] : before_) set(name.c_str(), value ? value->c_str() : nullptr);
    }

private:
    static void set(const char* name, const char* value) { value != nullptr ? setenv(name, value, 1) : unsetenv(name); }

    std::map<std::string, std::optional<std::string>> before_;
};

class Pulling : public ::testing::Test {
protected:
    Pulling() { hub_.behaviour().files = {{"m-Q4_K_M.gguf", gguf_bytes(1)}, {"m-Q8_0.gguf", gguf_bytes(2)}}; }

    fs::path pull(const std::string& name = "owner/repo", const PullObserver& observer = {}) const {
        return hub::pull(parse_model_name(name), settings_, observer);
    }
    // Each stored model's name, with a question mark if it is not whole.
    std::vector<std::string> stored() const {
        std::vector<std::string> names;
        for (const StoredModel& model : store_.list()) names.push_back(model.name() + (model.whole ? "" : "?"));
        return names;
    }
    void interrupt_a_pull() {
        hub_.behaviour().never_past = 2000;
        EXPECT_ERROR(pull(), Network, "2.0 kB of 5.0 kB are kept for the next pull");
        hub_.behaviour().never_past = 0;
    }

    Environment no_proxy_{{"no_proxy", "*"}};
    testing::ScratchFolder scratch_;
    MockHub hub_;
    Settings settings_{.store = scratch_.path() / "store", .endpoint = hub_.url(), .retry_pause = {}};
    Store store_{settings_.store};
};

TEST_F(Pulling, TheImageEncoderComesAlongAndIsFoundBesideItsModel) {
    hub_.behaviour().files["mmproj-m-F16.gguf"] = gguf_bytes(3);
    const fs::path file = pull();
    EXPECT_EQ(contents(file), gguf_bytes(1));
    EXPECT_EQ(contents(find_projector(file)), gguf_bytes(3));
}

TEST(Checksums, MatchSha256sumAndGitHashObject) {
    Checksum large = Checksum::sha256();
    Checksum small = Checksum::git_blob(3);
    for (Checksum* checksum : {&large, &small}) checksum->add(std::string_view("abc"));
    EXPECT_EQ(large.finish(), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    EXPECT_EQ(small.finish(), "f2ba8f84ab5c1bce84a7b441cb1959cfc7093b7f");
}

TEST(ModelNames, TellPathsFromRepositories) {
    const testing::ScratchFolder scratch;
    const std::string folder = fs::canonical(scratch.path());
    EXPECT_EQ(parse_model_name("Owner/Repo-1.5B:Q4_K_M").spelled(), "Owner/Repo-1.5B:q4_k_m");
    EXPECT_EQ(parse_model_name("https://huggingface.co/a/b/").spelled(), "a/b");
    EXPECT_EQ(parse_model_name("hf.co/a/b.gguf:f16").kind, ModelName::Kind::Repository);
    EXPECT_EQ(parse_model_name(folder + "/:F16").spelled(), folder + ":f16");
    EXPECT_EQ(resolve_model(scratch.write("odd:name", "")), scratch.path() / "odd:name");
    EXPECT_ERROR(resolve_model("models/typo.gguf"), NotFound, "no model at models/typo.gguf");
    EXPECT_ERROR(resolve_model(scratch.write("model.safetensors", "")), InvalidInput, "name its folder");
    EXPECT_ERROR(resolve_model(scratch.write("m.gguf", "") + ":q4_0"), InvalidInput, "leave out");
    for (const char* name : {"", "llama3", "a/b/c", "a/..", "a/b:", "a/b:..", "a b/c"}) {
        EXPECT_ERROR(parse_model_name(name), InvalidInput, "OWNER/REPO[:QUANT]") << name;
    }
}

TEST(ModelNames, APagesUrlNamesItsRepositoryFileOrFolder) {
    const auto spelled = [](const std::string& rest) {
        return parse_model_name("https://huggingface.co/a/b" + rest).spelled();
    };
    for (const char* rest :
         {"/tree/main", "/tree/main/", "?library=transformers", "#usage", "/blob/main/model.safetensors"}) {
        EXPECT_EQ(spelled(rest), "a/b") << rest;
    }
    EXPECT_EQ(spelled("/tree/main:Q4_0"), "a/b:q4_0");
    EXPECT_EQ(spelled("/tree/main/UD-Q4_K_XL"), "a/b:ud-q4_k_xl");
    EXPECT_EQ(spelled("/resolve/main/big%20one/M-Q8_0.gguf?download=true"), "a/b:big one/m-q8_0.gguf");
    EXPECT_EQ(parse_model_name("http://www.huggingface.co/a/b").spelled(), "a/b");
    EXPECT_ERROR(spelled("/tree/v2"), Unsupported, "only the branch main, not v2");
    EXPECT_ERROR(spelled("/blob/main/m-Q8_0.gguf:q4_0"), InvalidInput, "leave out \":q4_0\"");
    EXPECT_ERROR(spelled("/discussions/3"), InvalidInput, "OWNER/REPO[:QUANT]");
}

// The first path of the model that `quant` names among `paths`; empty if there is none.
std::string chosen(const std::vector<std::string>& paths, const std::string& quant = "") {
    const auto models = find_gguf_models(paths);
    const GgufModel* model = choose_gguf_model(models, quant);
    return model != nullptr ? model->paths.front() : "";
}

TEST(GgufChoice, ADraftHeadOrAProjectorIsNeverTakenForTheModel) {
    for (const std::string other :
         {"eagle3-m-Q4_K_M.gguf", "mtp-m-Q4_K_M.gguf", "dflash-m-Q4_K_M.gguf", "dspark-m-Q4_K_M.gguf",
          "mmproj-m-Q4_K_M.gguf", "m-Eagle3-Q4_K_M.gguf", "MTP/m-Q4_K_M.gguf"}) {
        EXPECT_EQ(chosen({other, "m-Q8_0.gguf"}), "m-Q8_0.gguf") << other;
        EXPECT_EQ(chosen({other, "m-Q8_0.gguf"}, "q4_k_m"), "") << other;
        EXPECT_EQ(chosen({other, "m-Q4_K_M.gguf"}, "q4_k_m"), "m-Q4_K_M.gguf") << other;
    }
    EXPECT_EQ(chosen({"mtp-m-Q8_0.gguf", "model.safetensors"}), "");
    EXPECT_EQ(chosen({"dflash-m-Q8_0.gguf", "m-Q8_0.gguf"}, "dflash-m-q8_0.gguf"), "dflash-m-Q8_0.gguf");
}

TEST(GgufChoice, AModelThatIsNamedForItsBuiltInHeadIsStillAModel) {
    EXPECT_EQ(chosen({"m-MTP-Q4_K_M.gguf", "m-MTP-Q8_0.gguf", "mtp-m-Q4_K_M.gguf"}), "m-MTP-Q4_K_M.gguf");
    EXPECT_EQ(chosen({"smtp-helper-Q4_0.gguf", "other-Q8_0.gguf"}), "smtp-helper-Q4_0.gguf");
}

TEST(GgufChoice, ADynamicQuantAnswersWithAndWithoutItsPrefix) {
    for (const std::string path : {"m-UD-Q4_K_XL.gguf", "m.UD-Q4_K_XL.gguf", "UD-Q4_K_XL/m-00001-of-00002.gguf"}) {
        EXPECT_EQ(chosen({path, "x-Q8_0.gguf"}, "ud-q4_k_xl"), path);
        EXPECT_EQ(chosen({path, "x-Q8_0.gguf"}, "q4_k_xl"), path);
    }
    EXPECT_EQ(chosen({"m-UD-Q2_K.gguf", "m_Q2_K.gguf"}, "q2_k"), "m_Q2_K.gguf");
}

TEST(GgufChoice, FilesOfOneNameInSeveralFoldersStayApart) {
    EXPECT_EQ(chosen({"Q8_0/model.gguf", "Q4_0/model.gguf"}), "Q4_0/model.gguf");
    EXPECT_EQ(chosen({"v1/m-Q4_0.gguf", "v2/m-Q4_0.gguf"}), "");
    EXPECT_EQ(chosen({"v1/m-Q4_0.gguf", "v2/m-Q4_0.gguf"}, "v2/m-q4_0.gguf"), "v2/m-Q4_0.gguf");
    EXPECT_EQ(chosen({"split/m-Q4_0-00001-of-00002.gguf", "m-Q4_0.gguf"}), "m-Q4_0.gguf");
}

TEST(GgufChoice, ReadsTheQuantFromCommonFileNames) {
    const auto models = find_gguf_models({"README.md", "mmproj-F16.gguf", "imatrix.gguf", "Qwen3-4B-UD-Q4_K_XL.gguf",
                                          "qwen2.5-fp16.gguf", "llama-2.Q8_0.gguf", "x_iq4_xs.gguf", "x-Q4_0_4_4.gguf",
                                          "x-Q4_0.gguf", "x-BF16.gguf"});
    std::vector<std::string> quants;
    for (const GgufModel& model : models) quants.push_back(model.quant);
    EXPECT_THAT(quants,
                ::testing::UnorderedElementsAre("ud-q4_k_xl", "f16", "q8_0", "iq4_xs", "q4_0_4_4", "q4_0", "bf16"));
    EXPECT_THAT(choose_gguf_model(models, "")->paths, ElementsAre("x-Q4_0.gguf"));
}

TEST(GgufChoice, NeverGuessesBetweenDifferentModels) {
    const auto models = find_gguf_models({"small-q4_0.gguf", "large-q4_0.gguf"});
    EXPECT_EQ(choose_gguf_model(models, ""), nullptr);
    EXPECT_EQ(choose_gguf_model(models, "q4_0"), nullptr);
    EXPECT_THAT(choose_gguf_model(models, "large-q4_0.gguf")->paths, ElementsAre("large-q4_0.gguf"));
}

TEST_F(Pulling, AStoredModelNeedsNoNetworkUnderAnyOfItsNames) {
    std::uint64_t downloaded = 0;
    const fs::path path = pull("owner/repo:Q4_K_M", [&](const PullProgress& progress) {
        if (progress.action == "downloading") downloaded = progress.done;
    });
    EXPECT_EQ(contents(path), gguf_bytes(1));
    EXPECT_EQ(downloaded, 5000U);
    const std::size_t requests = hub_.requests().size();
    for (const char* name : {"owner/repo", "Owner/Repo:q4_k_m", "owner/repo:m-Q4_K_M.gguf"})
        EXPECT_EQ(pull(name), path);
    settings_.offline = true;
    EXPECT_ERROR(pull("owner/repo:q8_0"), Network, "HF_HUB_OFFLINE forbids a download; owner/repo:q4_k_m is here");
    EXPECT_EQ(hub_.requests().size(), requests);
}

TEST_F(Pulling, FetchesEveryPartOfASplitModelAcrossPages) {
    hub_.behaviour().page_size = 1;
    hub_.behaviour().files["big one/m #2-F16-00002-of-00002.gguf"] = gguf_bytes(4);
    EXPECT_ERROR(pull("owner/repo:f16"), NotFound, "lacks the file big one/m #2-F16-00001-of-00002.gguf");
    hub_.behaviour().files["big one/m #2-F16-00001-of-00002.gguf"] = gguf_bytes(3);
    const fs::path path = pull("owner/repo:f16");
    EXPECT_EQ(contents(path), gguf_bytes(3));
    EXPECT_EQ(contents(path.parent_path() / "m #2-F16-00002-of-00002.gguf"), gguf_bytes(4));
}

TEST_F(Pulling, ImportsShardedSafetensorsAndDropsThem) {
    testing::Checkpoint checkpoint("qwen3");
    checkpoint.shards = 2;
    hub_.behaviour().files = checkpoint.files();
    const fs::path path = pull();
    EXPECT_EQ(Model(path).metadata("general.architecture"), "qwen3");
    EXPECT_THAT(stored(), ElementsAre("owner/repo:q8_0"));
    settings_.offline = true;
    EXPECT_EQ(pull(), path);
}

TEST_F(Pulling, RefusesAModelBeforeFetchingItsWeights) {
    EXPECT_ERROR(pull("owner/repo:q2_k"), NotFound, "no q2_k; write owner/repo:QUANT with one of q4_k_m, q8_0");
    EXPECT_ERROR(pull("owner/other"), NotFound, "HTTP 404; check the name");
    hub_.behaviour().files = {{"pytorch_model.bin", "x"}};
    EXPECT_ERROR(pull(), Unsupported, "pytorch_model.bin");
    testing::Checkpoint checkpoint("llama");
    checkpoint.config["model_type"] = "t5";
    hub_.behaviour().files = checkpoint.files();
    EXPECT_ERROR(pull(), Unsupported, "\"t5\"");
    EXPECT_THAT(hub_.requests("safetensors"), IsEmpty());
    EXPECT_THAT(stored(), IsEmpty());
}

TEST_F(Pulling, AnInterruptedDownloadIsNoModelAndResumes) {
    interrupt_a_pull();
    EXPECT_THAT(stored(), ElementsAre("owner/repo?"));
    EXPECT_EQ(contents(pull()), gguf_bytes(1));
    EXPECT_EQ(hub_.requests().back().range, "bytes=2000-");
    EXPECT_THAT(stored(), ElementsAre("owner/repo:q4_k_m"));
}

TEST_F(Pulling, ResumesFromAServerThatIgnoresRanges) {
    interrupt_a_pull();
    hub_.behaviour().ignores_ranges = true;
    const std::size_t before = hub_.requests("resolve").size();
    EXPECT_EQ(contents(pull()), gguf_bytes(1));
    EXPECT_EQ(hub_.requests("resolve").size(), before + 1);
}

TEST_F(Pulling, StartsOverWhenTheFileChangedSinceTheInterruption) {
    interrupt_a_pull();
    hub_.behaviour().files["m-Q4_K_M.gguf"] = gguf_bytes(7);
    EXPECT_EQ(contents(pull()), gguf_bytes(7));
}

TEST_F(Pulling, OutlastsABusyHubAndABreakingConnection) {
    hub_.behaviour().refusals = 3;
    hub_.behaviour().break_after = 500;
    EXPECT_EQ(contents(pull()), gguf_bytes(1));
    hub_.behaviour().refusals = 4;
    EXPECT_ERROR(pull("owner/repo:q8_0"), Network, "HTTP 503");
}

TEST_F(Pulling, WaitsAsLongAsRetryAfterAsks) {
    std::chrono::milliseconds slept{};
    settings_.sleep = [&](std::chrono::milliseconds time) { slept += time; };
    hub_.behaviour().refusals = 2;
    hub_.behaviour().retry_after = "45";
    std::string awaited;
    const auto note = [&](const PullProgress& progress) {
        if (progress.action == "waiting for") awaited = progress.subject;
    };
    EXPECT_EQ(contents(pull("owner/repo", note)), gguf_bytes(1));
    EXPECT_EQ(slept, std::chrono::seconds(90));
    EXPECT_EQ(awaited, "the hub, which asked for a pause of 45 s");

    for (const char* too_long : {"3600", "Fri, 01 Jan 2100 00:00:00 GMT"}) {
        hub_.behaviour().refusals = 1;
        hub_.behaviour().retry_after = too_long;
        EXPECT_ERROR(pull("owner/repo:q8_0"), Network, "HTTP 429; it asks for a pause of");
    }
    EXPECT_EQ(slept, std::chrono::seconds(90));
}

TEST_F(Pulling, AUrlOrADynamicQuantGetsItsFileAndThenNeedsNoNetwork) {
    hub_.behaviour().files["m-UD-Q4_K_XL.gguf"] = gguf_bytes(5);
    hub_.behaviour().files["F16/m-F16-00001-of-00002.gguf"] = gguf_bytes(3);
    hub_.behaviour().files["F16/m-F16-00002-of-00002.gguf"] = gguf_bytes(4);
    for (const bool offline : {false, true}) {
        settings_.offline = offline;
        EXPECT_EQ(contents(pull("owner/repo:UD-Q4_K_XL")), gguf_bytes(5));
        EXPECT_EQ(contents(pull("hf.co/owner/repo/tree/main")), gguf_bytes(1));
        EXPECT_EQ(contents(pull("hf.co/owner/repo/blob/main/m-Q8_0.gguf")), gguf_bytes(2));
        EXPECT_EQ(contents(pull("hf.co/owner/repo/blob/main/F16/m-F16-00002-of-00002.gguf")), gguf_bytes(3));
        EXPECT_EQ(contents(pull("hf.co/owner/repo/tree/main/F16")), gguf_bytes(3));
    }
}

TEST_F(Pulling, TheObserverCanStopAPull) {
    const auto stop = [](const PullProgress&) { throw Error(ErrorCode::Busy, "stopped"); };
    EXPECT_ERROR(pull("owner/repo", stop), Busy, "stopped");
    EXPECT_EQ(contents(pull()), gguf_bytes(1));
}

TEST_F(Pulling, WrongBytesNeverBecomeAModel) {
    hub_.behaviour().served["m-Q4_K_M.gguf"] = gguf_bytes(9);
    EXPECT_ERROR(pull(), Network, "does not match its checksum");
    hub_.behaviour().files["m-Q8_0.gguf"] = "<html>";
    EXPECT_ERROR(pull("owner/repo:q8_0"), InvalidModel, "is not a GGUF file");
    EXPECT_THAT(stored(), IsEmpty());
    hub_.behaviour().answers_with_html = true;
    EXPECT_ERROR(pull(), Network, "did not answer with a list of files");
}

TEST_F(Pulling, ADamagedStoredModelIsPulledAgain) {
    fs::resize_file(pull(), 100);
    EXPECT_THAT(stored(), ElementsAre("owner/repo:q4_k_m?"));
    EXPECT_EQ(contents(pull()), gguf_bytes(1));
    std::ofstream(pull().parent_path() / "entry.json") << "{";
    EXPECT_EQ(contents(pull()), gguf_bytes(1));
    EXPECT_THAT(stored(), ElementsAre("owner/repo:q4_k_m"));
}

TEST_F(Pulling, TooLittleRoomIsFoundBeforeTheDownload) {
    hub_.behaviour().listed_size = std::size_t{1} << 60;
    EXPECT_ERROR(pull(), Io, "the disk is too full");
    EXPECT_THAT(hub_.requests("resolve"), IsEmpty());
}

// A limit on the size of files makes a write fail midway, as a disk that fills up does.
TEST_F(Pulling, AFailedWriteLeavesNoModelAndKeepsTheDownload) {
    const fs::path folder = testing::Checkpoint("llama").save(scratch_.path() / "checkpoint");
    std::signal(SIGXFSZ, SIG_IGN);
    rlimit usual = {};
    ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
    const rlimit tight = {3000, usual.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
    const auto download = testing::throws_error([&] { pull(); }, ErrorCode::Io, "free some space");
    const auto import = testing::throws_error([&] { pull(folder); }, ErrorCode::Io, "free some space");
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
    EXPECT_TRUE(download);
    EXPECT_TRUE(import);
    EXPECT_THAT(stored(), ElementsAre("owner/repo?"));
    EXPECT_EQ(contents(pull()), gguf_bytes(1));
    EXPECT_EQ(hub_.requests().back().range, "bytes=3000-");
}

TEST_F(Pulling, ClearsWhatAKilledImportLeftButNotWorkInProgress) {
    const Store::Writer running(store_, parse_model_name("other/repo"), {});
    const fs::path abandoned = running.new_folder().parent_path() / "0123";
    fs::create_directory(abandoned);
    pull();
    EXPECT_FALSE(fs::exists(abandoned));
    EXPECT_TRUE(fs::exists(running.new_folder()));
}

TEST_F(Pulling, AStoreThatCannotBeCreatedIsNamed) {
    scratch_.write("store", "a file");
    EXPECT_ERROR(pull(), Io, "SUREFOOT_MODELS");
}

TEST_F(Pulling, ASecondPullWaitsAndDownloadsNothing) {
    std::future<fs::path> second;
    std::promise<void> waiting;
    std::once_flag once;
    const fs::path first = pull("owner/repo", [&](const PullProgress&) {
        if (second.valid()) return;
        second = std::async(std::launch::async, [&] {
            return pull("owner/repo", [&](const PullProgress&) { std::call_once(once, [&] { waiting.set_value(); }); });
        });
        waiting.get_future().wait();
        EXPECT_ERROR(store_.remove(parse_model_name("owner/repo")), Busy, "is being pulled");
    });
    EXPECT_EQ(second.get(), first);
    EXPECT_EQ(hub_.requests("resolve").size(), 1U);
}

TEST_F(Pulling, TheTokenGoesToTheHubAndNotToItsFileServer) {
    MockHub file_server;
    file_server.behaviour().files = hub_.behaviour().files;
    hub_.behaviour().redirect_downloads = file_server.url();
    hub_.behaviour().token = "secret";
    EXPECT_ERROR(pull(), NotFound, "Access to this model is restricted");
    EXPECT_ERROR(pull(), NotFound, "set HF_TOKEN");
    settings_.token = "secret";
    EXPECT_EQ(contents(pull()), gguf_bytes(1));
    EXPECT_EQ(file_server.requests().at(0).authorization, "");
}

TEST_F(Pulling, GoesThroughTheProxy) {
    const MockHub behind_proxy;
    settings_.endpoint = behind_proxy.url();
    const Environment proxy{{"http_proxy", hub_.url().c_str()}, {"no_proxy", nullptr}, {"NO_PROXY", nullptr}};
    EXPECT_EQ(contents(pull()), gguf_bytes(1));
    EXPECT_THAT(behind_proxy.requests(), IsEmpty());
}

TEST_F(Pulling, ReusesWhatHuggingFaceClientsDownloaded) {
    Checksum checksum = Checksum::sha256();
    checksum.add(gguf_bytes(1));
    settings_.shared_cache = scratch_.path();
    fs::create_directories(scratch_.path() / "models--owner--repo/blobs");
    const std::string blob = scratch_.write("models--owner--repo/blobs/" + checksum.finish(), gguf_bytes(1));
    EXPECT_EQ(contents(pull()), gguf_bytes(1));
    EXPECT_THAT(hub_.requests("resolve"), IsEmpty());
    store_.remove(parse_model_name("owner/repo"));
    EXPECT_EQ(contents(blob), gguf_bytes(1));
}

TEST_F(Pulling, ReusesABlobThatIsASymbolicLink) {
    Checksum checksum = Checksum::sha256();
    checksum.add(gguf_bytes(1));
    settings_.shared_cache = scratch_.path();
    const fs::path blobs = scratch_.path() / "models--owner--repo/blobs";
    fs::create_directories(blobs);
    const std::string shared = scratch_.write("shared-blob", gguf_bytes(1));
    fs::create_symlink("../../shared-blob", blobs / checksum.finish());
    const fs::path path = pull();
    EXPECT_THAT(hub_.requests("resolve"), IsEmpty());
    fs::remove(shared);
    EXPECT_EQ(contents(path), gguf_bytes(1));
}

TEST_F(Pulling, RemovesOnlyWhatWasNamed) {
    const auto remove = [&](const char* name) { return store_.remove(parse_model_name(name)).name(); };
    pull("owner/repo:q8_0");
    interrupt_a_pull();
    EXPECT_EQ(remove("owner/repo"), "owner/repo");
    pull();
    EXPECT_ERROR(remove("owner/repo"), InvalidInput, "name one of owner/repo:q4_k_m, owner/repo:q8_0");
    EXPECT_EQ(remove("owner/repo:Q4_K_M"), "owner/repo:q4_k_m");
    EXPECT_ERROR(remove("owner/repo:q4_k_m"), NotFound, "not in the store");
    EXPECT_EQ(remove("owner/repo"), "owner/repo:q8_0");
    EXPECT_THAT(stored(), IsEmpty());
}

TEST_F(Pulling, AFolderOfGgufsIsUsedInPlace) {
    const std::string path = scratch_.write("m-q5_0.gguf", "GGUF");
    EXPECT_EQ(pull(scratch_.path()), fs::canonical(path));
    EXPECT_ERROR(pull(scratch_.path() / "missing"), NotFound, "no model at");
}

TEST(HubSettings, FollowTheEnvironment) {
    const testing::ScratchFolder home;
    const Environment clean{{"HOME", home.path().c_str()},
                            {"XDG_CACHE_HOME", nullptr},
                            {"SUREFOOT_MODELS", nullptr},
                            {"HF_HOME", nullptr},
                            {"HF_HUB_CACHE", nullptr},
                            {"HF_TOKEN", nullptr},
                            {"HUGGING_FACE_HUB_TOKEN", nullptr},
                            {"HF_TOKEN_PATH", nullptr},
                            {"HF_HUB_OFFLINE", "0"}};
    EXPECT_EQ(Settings::from_environment().store, home.path() / ".cache/surefoot");
    EXPECT_FALSE(Settings::from_environment().offline);

    home.write("token", "from-file \r\n");
    const Environment moved{{"HF_HOME", "~/"},
                            {"HF_ENDPOINT", "http://127.0.0.1:1/"},
                            {"HF_HUB_OFFLINE", "True"},
                            {"HF_HUB_DOWNLOAD_TIMEOUT", "7"}};
    const Settings settings = Settings::from_environment();
    EXPECT_EQ(settings.store, home.path() / "surefoot");
    EXPECT_EQ(settings.shared_cache, home.path() / "hub");
    EXPECT_EQ(settings.token, "from-file");
    EXPECT_EQ(settings.endpoint, "http://127.0.0.1:1");
    EXPECT_EQ(settings.download_timeout.count(), 7);
    EXPECT_TRUE(settings.offline);

    const Environment overridden{{"HF_TOKEN", "from-variable"}, {"SUREFOOT_MODELS", "elsewhere"}};
    EXPECT_EQ(Settings::from_environment().token, "from-variable");
    EXPECT_EQ(Settings::from_environment().store, "elsewhere");
    const Environment wrong{{"HF_HUB_DOWNLOAD_TIMEOUT", "soon"}};
    EXPECT_ERROR(Settings::from_environment(), InvalidInput, "HF_HUB_DOWNLOAD_TIMEOUT");
}

}  // namespace
}  // namespace surefoot::hub
