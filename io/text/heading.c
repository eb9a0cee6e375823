#include "io/text/heading.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* Each list has a space on both sides of every word. */
static const char ids[] = " id iid fid eid sid pid uid uuid guid rsid taxid identifier idref "
                          "unnamed0 rowname rownames ";
static const char subjects[] = " name names index sample samplename subject individual patient "
                               "participant donor animal gene genename entrez entrezgene probe "
                               "accession barcode country ";
static const char either[] =
    " no nr num number row obs code key serial case record item user "
    "customer person cell line strain genotype variant marker taxon taxa otu ";
static const char totals[] = " total totals grandtotal sum all summe gesamt somme totale totaal ";

/* In lower case, without spaces and punctuation. */
static rb_text folded(rb_cell cell) {
    rb_text word = {""};
    size_t length = 0;
    for (int64_t at = 0; at < cell.length && length + 1 < sizeof word.text; at++)
        if (isalnum((unsigned char)cell.text[at]) || !isascii(cell.text[at]))
            word.text[length++] = (char)tolower((unsigned char)cell.text[at]);
    return word;
}

static bool is_among(rb_text word, const char *list) {
    return strlen(word.text) + 3 <= sizeof word.text &&
           strstr(list, rb_text_of(" %s ", word.text).text);
}

/* As in plot_id or PlotID, and not in lipid. */
static bool ends_with_the_word_id(rb_cell cell) {
    if (cell.length < 3) return false;
    const unsigned char *id = (const unsigned char *)cell.text + cell.length - 2;
    return tolower(id[0]) == 'i' && tolower(id[1]) == 'd' &&
           (strchr(" _.-", id[-1]) || (islower(id[-1]) && id[0] == 'I'));
}

static bool is_english_for_no_id(rb_text word) {
    static const char *const endings[] = {"acid", "uid", "lid", "rid", "oid",
                                          "mid",  "aid", "bid", "vid", "pid"};
    for (int at = 0; at < RB_COUNT(endings); at++)
        if (rb_ends_with(word.text, endings[at])) return true;
    return false;
}

rb_heading rb_heading_of(rb_cell cell) {
    rb_text word = folded(cell);
    if (is_among(word, ids) || ends_with_the_word_id(cell)) return RB_HEADS_IDS;
    if (is_among(word, subjects)) return RB_HEADS_SUBJECTS;
    if (is_among(word, either)) return RB_HEADS_EITHER;
    if (!rb_ends_with(word.text, "id")) return RB_HEADS_VALUES;
    rb_text stem = rb_text_of("%.*s", (int)strlen(word.text) - 2, word.text);
    if (is_among(stem, subjects) || is_among(stem, either)) return RB_HEADS_IDS;
    return is_english_for_no_id(word) ? RB_HEADS_VALUES : RB_HEADS_EITHER;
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

bool rb_names_totals(rb_cell name) {
    return is_among(folded(name), totals);
}
