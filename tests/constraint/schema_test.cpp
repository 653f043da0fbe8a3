#include "constraint/schema.h"

#include <gmock/gmock.h>

#include <fmt/core.h>

#include "base/json.h"
#include "constraint/following.h"
#include "constraint/schema_file.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace surefoot::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Texts = std::vector<std::string>;

Json json(std::string_view text) { return parse_json(text, "a test's JSON"); }
Schema schema_of(std::string_view text) { return Schema(json(text), {.extra_keys = true}); }

// `caught_later` are invalid texts that the mask lets through. Without any, the mask must be exact.
void expect_schema(std::string_view source, const Texts& valid, const Texts& masked, const Texts& caught_later = {}) {
    SCOPED_TRACE(source);
    const Schema schema = schema_of(source);
    Matcher matcher = start_of(schema);
    for (const Texts* texts : {&valid, &masked, &caught_later}) {
        for (const std::string& text : *texts) {
            EXPECT_EQ(mask_allows(matcher, text), texts != &masked) << text;
            EXPECT_EQ(!schema.check(text), texts == &valid) << text;
        }
    }
    EXPECT_EQ(schema.exact(), caught_later.empty());
}

bool allows(std::string_view source, std::string_view text) {
    Matcher matcher = start_of(schema_of(source));
    return mask_allows(matcher, text);
}

TEST(FieldCase, APatternWithANeedlessEscapeIsEnforced) {
    expect_schema(R"({"type": "string", "pattern": "^a\\!$"})", {R"("a!")"}, {R"("a")", R"("a!!")", "free text"});
}

TEST(FieldCase, ALargeMaxLengthOnANestedStringHolds) {
    for (const std::size_t limit : {2000U, 100000U}) {
        const Schema schema = schema_of(fmt::format(R"({{"items": {{"items": {{"maxLength": {}}}}}}})", limit));
        EXPECT_LT(schema.lark().size(), 5000U);
        Matcher matcher = start_of(schema);
        for (const char byte : "[[\"" + std::string(limit, 'x')) matcher.advance(byte);
        EXPECT_THAT(matcher.mask().first(2), ElementsAre('"'));
    }
}

TEST(FieldCase, DigitsInAPatternAreAscii) {
    expect_schema(R"({"type": "string", "pattern": "^\\d+$"})", {R"("042")"}, {R"("٤٢")", R"("")", R"("d")"});
}

TEST(FieldCase, ZodsEmailPatternWorksBesideOtherSchemas) {
    const std::string email = R"({"type": "string", "pattern":
        "^(?!\\.)(?!.*\\.\\.)([A-Za-z0-9_'+\\-\\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\\-]*\\.)+[A-Za-z]{2,}$"})";
    expect_schema(email, {R"("a.b@c.de")"}, {R"(".a@c.de")", R"("a..b@c.de")"});
    Matcher tools = start_of(fmt::format("start: \"send \" {} | \"add \" {}", schema_of(email).lark(),
                                         schema_of(R"({"type": "integer"})").lark()));
    EXPECT_TRUE(mask_allows(tools, R"(send "a@b.cd")"));
    EXPECT_TRUE(mask_allows(tools, "add 12"));
}

TEST(FieldCase, TheJsonEndsWhenWhitespaceOrDigitsAreFavoured) {
    const Schema schema = schema_of(R"({"type": "object", "required": ["a", "b"], "additionalProperties": false,
        "properties": {"a": {"type": "number"}, "b": {"type": "array", "items": {"type": "integer"}, "maxItems": 2}}})");
    for (const std::string_view favourites : {" \n\t\r", "9", ".3", "e01"}) {
        Matcher matcher = start_of(schema);
        std::string text;
        for (Tokens allowed; text.size() < 200 && !(allowed = matcher.mask().first(256)).empty();) {
            const auto favourite = std::ranges::find_first_of(favourites, allowed);
            text += favourite != favourites.end() ? *favourite : static_cast<char>(allowed.front());
            matcher.advance(text.back());
        }
        EXPECT_FALSE(schema.check(text)) << text;
    }
}

TEST(FieldCase, PropertiesComeInDeclaredOrder) {
    const char* source = R"({"properties": {"reasoning": {}, "answer": {}}, "required": ["answer", "reasoning"]})";
    EXPECT_TRUE(allows(source, R"({"reasoning": 1, "answer": 2})"));
    EXPECT_FALSE(allows(source, R"({"answer": 2, "reasoning": 1})"));
}

TEST(KeyOrder, ListsFromSeveralSubschemasInterleave) {
    const char* source = R"({"allOf": [{"properties": {"b": {}, "a": {}}}, {"properties": {"d": {}, "c": {}}}],
                             "required": ["a", "d", "x"]})";
    EXPECT_TRUE(allows(source, R"({"d": 1, "b": 1, "x": 1, "a": 1, "other": 1, "c": 1})"));
    EXPECT_FALSE(allows(source, R"({"a": 1, "c": 1, "d": 1, "x": 1})"));
    EXPECT_FALSE(allows(source, R"({"d": 1, "a": 1})"));
    EXPECT_FALSE(allows(source, R"({"d": 1, "a": 1, "x": 1, "x": 1})"));
}

TEST(KeyOrder, OtherKeysWaitForTheRequiredOnes) {
    const char* source = R"({"properties": {"b": {}, "a": {}}, "required": ["b"]})";
    EXPECT_TRUE(allows(source, R"({"b": 1, "x": 1, "a": 1, "y": 1})"));
    EXPECT_FALSE(allows(source, R"({"x": 1, "b": 1})"));
}

TEST(KeyOrder, IsFreeWhereASerializerHasSortedTheKeys) {
    EXPECT_TRUE(allows(R"({"properties": {"a": {}, "b": {}}, "required": ["b", "a"]})", R"({"b": 1, "a": 1})"));
    EXPECT_FALSE(allows(R"({"properties": {"a": {}, "b": {}}, "required": ["a", "b"]})", R"({"b": 1, "a": 1})"));
}

TEST(FieldCase, ACharacterMaySpanTokensButAStrayByteIsMasked) {
    expect_schema(R"({"maxLength": 1})", {R"("😀")", R"("\ud83d\ude00")", R"("\/")"},
                  {"\"\xF0\x9F\"", "\"\x80\"", "\"\xFF\"", R"("\ud83d")", R"("ab")"});
}

TEST(Rewriting, AnyJson) {
    expect_schema("true", {"null", "-1.5e+20", R"([1, {"a": [], "": "\n"}])"}, {"", "[1,]", "01", "1e999"});
    expect_schema(R"({"type": "object"})", {"{}", R"({"a": 1})"}, {"[]"});
}

TEST(Rewriting, OverlappingOneOf) {
    expect_schema(R"({"oneOf": [{"type": "integer", "minimum": 2}, {"type": "integer", "maximum": 5}]})", {"1", "6"},
                  {"2", "5"});
    expect_schema(R"({"type": "object", "properties": {"a": {}, "b": {}},
                      "oneOf": [{"required": ["a"]}, {"required": ["b"]}]})",
                  {R"({"a": 1})", R"({"b": 1})"}, {"{}", R"({"a": 1, "b": 1})"});
    expect_schema(R"({"oneOf": [{"multipleOf": 2}, {"multipleOf": 3}], "type": "integer"})", {"4", "-9"}, {"5"}, {"6"});
}

TEST(Rewriting, ALargeDiscriminatedUnionStaysExact) {
    Json branches = Json::array();
    for (int i = 0; i < 100; ++i) {
        branches.push_back(
            json(fmt::format(R"({{"properties": {{"kind": {{"const": {}}}}}, "required": ["kind"]}})", i)));
    }
    expect_schema(Json{{"type", "object"}, {"oneOf", branches}}.dump(), {R"({"kind": 99})"}, {R"({"kind": 100})"});
}

TEST(Rewriting, AConstantHidesNoOtherAlternative) {
    expect_schema(R"({"anyOf": [{"enum": [["ab"], {"b": 1, "a": [2]}]}, {"type": "array", "items": {"const": "ac"}}]})",
                  {R"(["ab"])", R"(["ac", "ac"])", R"({"a": [2], "b": 1})"}, {R"(["ab", "ac"])", R"({"b": 1})"});
}

TEST(Rewriting, Not) {
    expect_schema(R"({"type": "string", "not": {"anyOf": [{"enum": ["a"]}, {"pattern": "^x"}]}})", {R"("b")"},
                  {R"("a")", R"("\u0061")", R"("xy")"});
    expect_schema(R"({"not": {"items": {"type": "string"}}})", {R"(["a", 1])"}, {"[]", R"(["a"])", "1"});
}

TEST(Rewriting, IfThenElse) {
    expect_schema(R"({"properties": {"country": {"enum": ["US", "NL"]}, "zip": {"type": "string"}},
                      "required": ["country"], "if": {"properties": {"country": {"const": "US"}}},
                      "then": {"properties": {"zip": {"pattern": "^\\d{5}$"}}}, "else": {"required": ["zip"]}})",
                  {R"({"country": "US"})", R"({"country": "NL", "zip": "1 A"})"},
                  {R"({"country": "US", "zip": "1 A"})", R"({"country": "NL"})"});
}

TEST(Rewriting, Dependencies) {
    for (const char* rule : {R"("dependencies": {"a": ["b"]})", R"("dependentRequired": {"a": ["b"]})",
                             R"("dependentSchemas": {"a": {"required": ["b"]}})"}) {
        expect_schema(fmt::format("{{{}}}", rule),
                      {"{}", R"({"b": 1})", R"({"a": 1, "b": 1})", R"({"b": 1, "c": 1, "a": 1})"}, {R"({"a": 1})"});
    }
}

TEST(Rewriting, UniqueItems) {
    expect_schema(R"({"items": {"enum": ["a", "b", 3]}, "uniqueItems": true, "minItems": 2})",
                  {R"([3, "a"])", R"(["b", "a", 3])"}, {R"(["a", "a"])", "[3]", R"([3, "a", "b", 3])"});
    expect_schema(R"({"uniqueItems": true})", {"[1, 2]"}, {}, {"[1, 1]"});
}

TEST(Rewriting, Contains) {
    expect_schema(R"({"contains": {"const": 1}, "minContains": 2})", {"[0, 1, 2, 1]"}, {"[]", "[1, 2]"});
    expect_schema(R"({"contains": {"const": 1}, "maxContains": 1})", {"[0, 1]"}, {"[0]"}, {"[1, 1]"});
}

TEST(Rewriting, PropertyNamesAndCounts) {
    expect_schema(R"({"propertyNames": {"pattern": "^[a-z]+$", "maxLength": 2}, "properties": {"X": {}}})",
                  {R"({"ab": 1})"}, {R"({"abc": 1})", R"({"X": 1})"});
    expect_schema(R"({"properties": {"a": {}, "b": {}, "c": {}}, "minProperties": 2, "maxProperties": 2})",
                  {R"({"a": 1, "c": 1})", R"({"b": 1, "z": 1})"}, {R"({"a": 1})", R"({"a": 1, "b": 1, "z": 1})"});
}

TEST(Rewriting, OverlappingPatternProperties) {
    expect_schema(R"({"properties": {"ab": {"maximum": 7}}, "additionalProperties": false,
                      "patternProperties": {"^a": {"type": "integer"}, "b$": {"minimum": 5}}})",
                  {R"({"ab": 6, "a": 1, "b": "x", "axb": 9})"},
                  {R"({"ab": 4})", R"({"axb": 4})", R"({"axb": "x"})", R"({"c": 1})"});
}

TEST(Rewriting, AnEscapedKeyCannotDodgeItsSchema) {
    expect_schema(R"({"properties": {"a": {"type": "null"}}})", {R"({"b": 1})"}, {R"({"\u0061": 1})"});
}

TEST(Rewriting, Unevaluated) {
    expect_schema(R"({"allOf": [{"properties": {"a": {}}}], "unevaluatedProperties": false})", {R"({"a": 1})"},
                  {R"({"b": 1})"});
    expect_schema(R"({"anyOf": [{"prefixItems": [{"const": 1}]}, true], "unevaluatedItems": false})", {"[1]"},
                  {"[1, 1]"}, {"[2]"});
}

TEST(Rewriting, ReferencesWithSiblingsMayRecurse) {
    expect_schema(R"({"$ref": "#/$defs/node", "required": ["next"], "$defs": {"node": {"type": "object",
                      "properties": {"next": {"$ref": "#/$defs/node", "maxProperties": 1}}}}})",
                  {R"({"next": {"next": {}}, "x": 1})"}, {"{}", R"({"next": {"next": {}, "x": 1}})"});
}

TEST(Rewriting, ReferencesByIdAnchorAndEscapedPointer) {
    expect_schema(R"({"$id": "https://example.com/a/root.json", "components": {"a/b c": {"type": "null"}},
                      "$defs": {"x": {"$id": "../b/x.json", "const": 1}, "y": {"$id": "#y", "const": 2}},
                      "anyOf": [{"$ref": "/b/x.json"}, {"$ref": "#y"}, {"$ref": "#/components/a~1b%20c"}]})",
                  {"1", "2", "null"}, {"3"});
    EXPECT_ERROR(schema_of(R"({"items": {"$ref": "https://example.com/x"}})"), InvalidConstraint, "never fetched");
    EXPECT_ERROR(schema_of(R"({"items": {"$ref": "#/$defs/x"}})"), InvalidConstraint, "#/items names \"#/$defs/x\"");
}

TEST(Rewriting, Formats) {
    expect_schema(R"({"format": "date"})", {R"("2024-02-29")", R"("2000-02-29")"},
                  {R"("2023-02-29")", R"("1900-02-29")", R"("2024-04-31")"});
    expect_schema(R"({"$schema": "http://json-schema.org/draft-07/schema#", "format": "uuid"})",
                  {R"("123e4567-e89b-12d3-a456-426614174000")"}, {R"("123")"});
    expect_schema(R"({"format": "date-time"})", {R"("1998-12-31T23:59:60Z")"}, {R"("1998-12-31")"},
                  {R"("1998-12-31T22:59:60Z")"});
    expect_schema(R"({"format": "colour"})", {R"("anything")"}, {});
}

TEST(Rewriting, PatternsSearchAndSeeThroughEscapes) {
    expect_schema(R"({"pattern": "^a|\"\\n\\\\$"})", {R"("ax")", R"("x\"\n\\")"}, {R"("xa")", R"("x\"\n\\x")"});
    expect_schema(R"x({"pattern": "^(?P<w>[a-z])(?P=w)\\b"})x", {R"("aa")"}, {R"("1")"}, {R"("ab")"});
    expect_schema(R"({"pattern": "^[\\p{P}x]+$", "minLength": 2})", {R"("\"x")"}, {R"("x")", R"("\nx")"});
}

TEST(Rewriting, NumbersKeepTheirBoundsInEverySpelling) {
    expect_schema(R"({"exclusiveMinimum": 0, "exclusiveMaximum": 1})", {"0.5", "1e-05", "9.99E-1"},
                  {"0", "0.0", "1", "1e0", "-0.5"});
    EXPECT_FALSE(allows(R"({"exclusiveMaximum": 1})", "0.99999999999999999999")) << "as a double it is 1";
    expect_schema(R"({"type": "integer", "minimum": -9223372036854775808, "maximum": 18446744073709551615})",
                  {"-9223372036854775808", "18446744073709551615"}, {"28446744073709551615", "1.5"});
    expect_schema(R"({"$schema": "http://json-schema.org/draft-04/schema#", "type": "integer"})", {"0", "-1"}, {"1.0"});
    EXPECT_FALSE(allows(R"({"type": "integer"})", "-0")) << "parsers read it as a float";
    expect_schema(R"({"type": "integer", "multipleOf": 5, "minimum": 1})", {"15"}, {"0", "14"});
    EXPECT_TRUE(allows(R"({"multipleOf": 0.01})", "1.250"));
    EXPECT_FALSE(allows(R"({"multipleOf": 0.01})", "1.251"));
}

TEST(Dialects, OlderSpellingsWorkWithAndWithoutTheirDraft) {
    for (const char* draft : {"", R"("$schema": "http://json-schema.org/draft-04/schema#",)",
                              R"("$schema": "http://json-schema.org/draft-07/schema",)"}) {
        expect_schema(fmt::format(R"({{{} "title": 5, "required": [], "additionalItems": false, "items": [
                                      {{"minimum": 1, "exclusiveMinimum": true}}, {{"exclusiveMaximum": 3}}]}})",
                                  draft),
                      {"[2, 2]"}, {"[1]", "[2, 3]", "[2, 2, 2]"});
    }
    expect_schema(R"({"properties": {"a": {"required": true}}})", {R"({"a": 1})"}, {"{}"});
}

TEST(Dialects, Nullable) {
    expect_schema(R"({"type": "string", "nullable": true})", {"null", R"("")"}, {"1"});
    expect_schema(R"({"nullable": true, "allOf": [{"$ref": "#/$defs/x"}], "$defs": {"x": {"type": "integer"}}})",
                  {"null", "1"}, {"true"});
    expect_schema(R"({"properties": {"nullable": {"type": "null"}}})", {R"({"nullable": null})"},
                  {R"({"nullable": 1})"});
}

TEST(Explanation, ListsWhatIsCheckedAfterwards) {
    Texts later;
    for (const Enforcement& entry : schema_of(R"({"properties": {"a/b": {"type": "array", "uniqueItems": true},
            "c": {"nullable": true, "allOf": [{"not": {"multipleOf": 3}}]}}})")
                                        .enforcement()) {
        if (!entry.by_mask) later.push_back(entry.pointer + " " + entry.keyword);
    }
    EXPECT_THAT(later, ElementsAre("/properties/a~1b uniqueItems", "/properties/c/allOf/0 not"));
}

TEST(Explanation, WarnsOfKeywordsWithoutEffect) {
    EXPECT_THAT(schema_of(R"({"requried": [], "items": {"max_length": 1}})").warnings(),
                ElementsAre(HasSubstr("did you mean \"required\""), HasSubstr("at #/items")));
    EXPECT_THAT(schema_of(R"({"$schema": "http://json-schema.org/draft-04/schema#", "const": 1})").warnings(),
                ElementsAre(HasSubstr("draft-04 does not have it")));
    EXPECT_THAT(schema_of(R"({"x-type": 1, "properties": {"tpye": {"format": "int32"}}})").warnings(), IsEmpty());
}

TEST(Explanation, PointsAtAContradiction) {
    EXPECT_ERROR(schema_of(R"({"type": "object", "required": ["a"],
                               "properties": {"a": {"type": "integer", "minimum": 1.2, "maximum": 1.8}}})"),
                 InvalidConstraint, "#/properties/a demands");
    for (const char* source : {"false", R"({"type": "string", "pattern": "^a+$", "format": "date"})",
                               R"({"type": "array", "minItems": 1, "items": {"$ref": "#"}})"}) {
        EXPECT_ERROR(schema_of(source), InvalidConstraint, "nothing can satisfy") << source;
    }
    EXPECT_ERROR(schema_of(R"({"items": {"type": "text"}})"), InvalidConstraint, "#/items/type: a type is one of");
    EXPECT_ERROR(schema_of(R"({"pattern": "("})"), InvalidConstraint, "regex");
    EXPECT_ERROR(schema_of("[]"), InvalidConstraint, "must be an object");
}

TEST(Explanation, AnImpossibleOptionalPartIsNeverOpened) {
    Matcher matcher = start_of(schema_of(R"({"type": "object", "additionalProperties": false,
        "properties": {"a": {"type": "string", "pattern": "^x$", "minLength": 2}}})"));
    EXPECT_EQ(matcher.forced_bytes(), "{}");
}

// "keyword pointer bytes-to-write-again"
std::string fault(std::string_view source, const std::string& text) {
    const Violation found = schema_of(source).check(text).value();
    EXPECT_THAT(found.message, HasSubstr(found.keyword));
    EXPECT_THAT(found.message, HasSubstr(found.pointer));
    return fmt::format("{} {} {}@{}", found.keyword, found.pointer, text.substr(found.begin, found.end - found.begin),
                       found.begin);
}

TEST(Violation, MarksOnlyWhatMustBeWrittenAgain) {
    EXPECT_EQ(fault(R"({"items": {"uniqueItems": true}})", R"([[], [{"a": 1, "b": 2}, 3, {"b": 2.0, "a": 1}]])"),
              R"(uniqueItems /1/2 {"b": 2.0, "a": 1}@27)");
    EXPECT_EQ(fault("true", R"({"x": {"a": 1, "\u0061": 2}})"), R"(duplicate key /x/a "\u0061"@15)");
    EXPECT_EQ(fault(R"({"propertyNames": {"maxLength": 1}})", R"({"a": 1, "b/c": 2})"),
              R"(propertyNames /b~1c "b/c"@9)");
    EXPECT_EQ(fault(R"({"unevaluatedProperties": false})", R"({"a": 1})"), R"(unevaluatedProperties /a "a"@1)");
    EXPECT_EQ(fault(R"({"anyOf": [{"type": "null"}, {"properties": {"a": {"format": "regex"}}}]})", R"({"a": "("})"),
              R"(format /a "("@6)");
    EXPECT_EQ(fault("true", "[1,"), "syntax  [1,@0");
}

Json chain(int length, const char* link) {
    Json::object_t definitions;
    for (int i = 0; i < length; ++i) {
        definitions.emplace_back(std::to_string(i), json(fmt::format(fmt::runtime(link), i + 1)));
    }
    definitions.emplace_back(std::to_string(length), json(R"({"type": "null"})"));
    return {{"$ref", "#/$defs/0"}, {"$defs", definitions}};
}

TEST(Limits, RefuseWhatIsTooLarge) {
    Json deep = true;
    for (int i = 0; i < 200; ++i) deep = {{"items", deep}};
    EXPECT_ERROR(Schema(deep), TooLarge, "nested");
    EXPECT_ERROR(Schema(Json({{"const", std::string(5 << 20, 'x')}})), TooLarge, "MiB");
    EXPECT_ERROR(Schema(chain(40, R"({{"anyOf": [{{"$ref": "#/$defs/{0}"}}, {{"$ref": "#/$defs/{0}"}}]}})")), TooLarge,
                 "references");
    EXPECT_ERROR(Schema(chain(1000, R"({{"$ref": "#/$defs/{}"}})")), TooLarge, "references");
}

TEST(Limits, ALongChainOfDefinitionsDoesNotOverflowTheStack) {
    Matcher matcher = start_of(Schema(chain(3000, R"({{"type": "array", "items": {{"$ref": "#/$defs/{}"}}}})")));
    EXPECT_TRUE(mask_allows(matcher, "[[], [[]]]"));
}

TEST(Limits, ACircleOfReferencesIsLeftToTheValidator) {
    const Schema schema = schema_of(R"({"type": "integer", "allOf": [{"$ref": "#"}]})");
    EXPECT_FALSE(schema.exact());
    EXPECT_FALSE(schema.check("1"));
    EXPECT_TRUE(schema.check("null"));
}

TEST(Limits, ManyIndependentConditionsLoosenInsteadOfMultiplying) {
    Json dependencies;
    for (int i = 0; i < 40; ++i) dependencies["a" + std::to_string(i)] = {"b" + std::to_string(i)};
    const Schema schema(Json{{"dependentRequired", dependencies}});
    EXPECT_FALSE(schema.exact());
    Matcher matcher = start_of(schema);
    EXPECT_TRUE(mask_allows(matcher, R"({"b39": 1, "a39": 1})"));
    EXPECT_TRUE(schema.check(R"({"a39": 1})"));
}

class SchemaFile : public ::testing::Test {
protected:
    Json read(const std::string& name, std::string_view bytes) const {
        return read_schema_file(folder.write(name, bytes));
    }
    ScratchFolder folder;
};

TEST_F(SchemaFile, UnwrapsResponseFormatsAndFunctions) {
    const std::string bare = R"({"type": "object", "properties": {"schema": {}}, "parameters": {}})";
    for (const char* wrapper :
         {"{}", "\xEF\xBB\xBF\r\n{}\r\n", R"({{"name": "x", "strict": true, "schema": {}}})",
          R"({{"response_format": {{"type": "json_schema", "json_schema": {{"name": "x", "schema": {}}}}}}})",
          R"([{{"type": "function", "function": {{"name": "x", "description": "", "parameters": {}}}}}])",
          R"({{"name": "x", "title": "X", "inputSchema": {}}})"}) {
        EXPECT_EQ(read("s.json", fmt::format(fmt::runtime(wrapper), bare)), json(bare)) << wrapper;
    }
    EXPECT_ERROR(read("s.json", R"({"type": "json_schema", "json_schema": {"name": "x"}})"), InvalidInput,
                 "no \"schema\"");
}

TEST_F(SchemaFile, ReadsYamlInOrderAndByTheCoreSchema) {
    EXPECT_EQ(read("s",
                   "# a note\n---\nproperties:\n  z: &n {minimum: -1.5e1}\n  a:\n    <<: *n\n"
                   "    enum: [no, '1', 1, 0x10, ~, true, 1.2.3, 2024-01-01]\n"),
              json(R"({"properties": {"z": {"minimum": -15.0},
                       "a": {"minimum": -15.0, "enum": ["no", "1", 1, 16, null, true, "1.2.3", "2024-01-01"]}}})"));
}

TEST_F(SchemaFile, NamesTheLineOfWhatIsAmbiguous) {
    EXPECT_ERROR(read("s", "{\n\"type\": \"string\",\n}"), InvalidInput, "line 3, column 1");
    EXPECT_ERROR(read("s.yaml", "type: string\ntype: object"), InvalidInput, "line 2, column 1");
    EXPECT_ERROR(read("s.yaml", "items:\n  $ref: #/a"), InvalidInput, "line 2, column 3");
    EXPECT_ERROR(read("s.yaml", "type: string\n---\ntype: object"), InvalidInput, "second document");
    EXPECT_ERROR(read("s.yaml", "a: &a [*a]"), TooLarge, "aliases");
    EXPECT_ERROR(read("s.yaml", "just words"), InvalidInput, "must hold one schema");
    EXPECT_ERROR(read("s.json", " \n"), InvalidInput, "empty");
}

}  // namespace
}  // namespace surefoot::testing
