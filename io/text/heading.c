#include "io/text/heading.h"

#include <ctype.h>
#include <string.h>

static const char ids[] = "id iid fid eid sid pid uid uuid guid rsid taxid identifier idref "
                          "unnamed0 rowname rownames";
static const char numbered[] = "sample subject individual patient participant donor animal";
static const char subjects[] = "name names index samplename gene genename entrez entrezgene probe "
                               "accession barcode country";
static const char either[] =
    "no nr num number row obs code key serial case record item user "
    "customer person cell line strain genotype variant marker taxon taxa otu";
static const char totals[] = "total totals grandtotal sum all summe gesamt somme totale totaal";

/* In lower case, without spaces and punctuation. */
static rb_text folded(rb_cell cell) {
    rb_text word = {""};
    size_t length = 0;
    for (int64_t at = 0; at < cell.length && length + 1 < sizeof word.text; at++)
        if (isalnum((unsigned char)cell.text[at]) || !isascii(cell.text[at]))
            word.text[length++] = (char)tolower((unsigned char)cell.text[at]);
    return word;
}

/* Its last words, each between spaces. PlotID has two, and lipid one. */
static rb_text spaced(rb_cell cell) {
    rb_text words = {" "};
    const unsigned char *text = (const unsigned char *)cell.text;
    size_t length = 1;
    for (int64_t at = rb_max(0, cell.length - (int)sizeof words.text / 2 + 2); at <= cell.length;
         at++) {
        bool is_letter = at < cell.length && (isalnum(text[at]) || !isascii(text[at]));
        bool is_break = !is_letter || (at > 0 && islower(text[at - 1]) && isupper(text[at]));
        if (is_break && words.text[length - 1] != ' ') words.text[length++] = ' ';
        if (is_letter) words.text[length++] = (char)tolower(text[at]);
    }
    return words;
}

static bool is_english_for_no_id(rb_text word) {
    static const char *const endings[] = {"acid", "uid", "lid", "rid", "oid",
                                          "mid",  "aid", "bid", "vid", "pid"};
    for (int at = 0; at < RB_COUNT(endings); at++)
        if (rb_ends_with(word.text, endings[at])) return true;
    return false;
}

/* Empty if the word has another ending. */
static rb_text stem_before(rb_text word, const char *ending) {
    size_t length = rb_ends_with(word.text, ending) ? strlen(word.text) - strlen(ending) : 0;
    word.text[length] = '\0';
    return word;
}

rb_heading rb_heading_of(rb_cell cell) {
    static const char *const serials[] = {"no", "nr", "num", "number", "code"};
    rb_text word = folded(cell), words = spaced(cell), stem = stem_before(word, "id");
    if (rb_is_one_of(word.text, ids) || rb_ends_with(words.text, " id ") ||
        rb_is_one_of(stem.text, numbered) || rb_is_one_of(stem.text, subjects) ||
        rb_is_one_of(stem.text, either))
        return RB_HEADS_IDS;
    if (rb_is_one_of(word.text, numbered) || rb_is_one_of(word.text, subjects))
        return RB_HEADS_SUBJECTS;
    /* ID_1 may head a sample's values, and gene_number a count. */
    bool may_head_ids = rb_is_one_of(word.text, either) || strstr(words.text, " id ") ||
                        (stem.text[0] && !is_english_for_no_id(word));
    for (int at = 0; at < RB_COUNT(serials); at++) {
        stem = stem_before(word, serials[at]);
        if (!stem.text[0]) continue;
        if (rb_is_one_of(stem.text, ids) || rb_is_one_of(stem.text, numbered)) return RB_HEADS_IDS;
        may_head_ids |= rb_is_one_of(stem.text, subjects) || rb_is_one_of(stem.text, either) ||
                        rb_ends_with(words.text, rb_text_of(" %s ", serials[at]).text);
    }
    return may_head_ids ? RB_HEADS_EITHER : RB_HEADS_VALUES;
}

static bool says(const rb_row *row, int at, const char *word) {
    return at < row->used && strcmp(folded(rb_row_cell(row, at)).text, word) == 0;
}

rb_labels rb_labels_of(const rb_row *header) {
    if (header->used < 3) return (rb_labels){0};
    rb_labels labels = {.has_index = says(header, 0, "") || says(header, 0, "unnamed0")};
    int at = labels.has_index;
    labels.has_family = says(header, at, "fid") && says(header, at + 1, "iid");
    at += labels.has_family;
    if (rb_heading_of(rb_row_cell(header, at)) != RB_HEADS_IDS) return (rb_labels){0};
    bool is_plink = says(header, at++, "iid");
    if (is_plink && says(header, at, "sid")) at++;
    if (is_plink && says(header, at, "pat") && says(header, at + 1, "mat") &&
        says(header, at + 2, "sex") && says(header, at + 3, "phenotype"))
        at += 4; /* the pedigree before the genotypes of a .raw file */
    labels.count = at;
    return at > 1 && at < header->used ? labels : (rb_labels){0};
}

bool rb_names_totals(const char *name) {
    return rb_is_one_of(folded((rb_cell){name, (int64_t)strlen(name)}).text, totals);
}
