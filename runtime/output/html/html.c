/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Puts the page together: its policy, its style, its sections and its scripts. */
#include <sys/random.h>
#include "output/html/html.h"
#include "output/html/page.h"
#include "util/files.h"
#include "util/output_file.h"
#include "util/own_files.h"

#define LIBRARY "/usr/share/javascript/dygraphs/dygraph.min.js"
#define LIBRARY_LICENCE "/usr/share/doc/libjs-dygraphs/copyright"
#define LIBRARY_VARIABLE "IBTAP_DYGRAPHS"

static const unsigned char style[] = {
#include "output/html/style.inc"
	0
};

static const unsigned char script[] = {
#include "output/html/script.inc"
	0
};

/* The portable archive and the RPM bring a copy of their own. */
static char *find_part(char path[PATH_MAX], const char *debians)
{
	char folder[PATH_MAX];

	path_format(path, "%s/dygraphs/%s", own_folder(folder, OWN_DATA), path_name(debians));
	return path_exists(path) ? path : path_format(path, "%s", debians);
}

/*
 * The library starts with its own line of licence. The link to its source map is cut, since a
 * browser would fetch it.
 */
static int read_library(char **library)
{
	char found[PATH_MAX];
	const char *path = getenv(LIBRARY_VARIABLE) ?: find_part(found, LIBRARY);
	char *text = *library = file_read(path, NULL), *map;

	if (!text)
		return ibtap_fail(
			errno,
			"the page needs the plotting library dygraphs: cannot read %s: %s\n"
			"Install Debian's package libjs-dygraphs, use the portable archive, or set " LIBRARY_VARIABLE
			" to the path of dygraph.min.js.",
			path, strerror(errno));
	if (!strstr(text, "Dygraph") || strcasestr(text, "</script") || strstr(text, "<!--"))
		return ibtap_fail(
			EINVAL, "%s is not the dygraph.min.js of the package libjs-dygraphs", path);
	map = strstr(text, "\n//# sourceMappingURL=");
	if (map)
		*map = 0;
	return 0;
}

static void put_footer(FILE *out)
{
	char path[PATH_MAX];
	char *licence =
		getenv(LIBRARY_VARIABLE) ? NULL : file_read(find_part(path, LIBRARY_LICENCE), NULL);

	fputs("<footer>\n<p>Made by ibtap. Addresses are cut to their last three digits. "
	      "Charts are drawn by dygraphs, under the MIT licence.</p>\n",
	      out);
	if (licence) {
		fputs("<details><summary>The licence of dygraphs</summary><pre>", out);
		for (char *rest = licence, *line; (line = strsep(&rest, "\n"));)
			markup(out, "{name}\n", line + strspn(line, "\t"));
		fputs("</pre></details>\n", out);
	}
	fputs("</footer>\n", out);
	free(licence);
}

static void put_page(const struct page *page, const char *library, const char *nonce)
{
	const struct analysis *analysis = page->analysis;

	markup(page->out,
	       "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	       "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	       "script-src 'nonce-{name}'; style-src 'nonce-{name}'; base-uri 'none'; "
	       "form-action 'none'\">\n"
	       "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	       "<meta name=\"color-scheme\" content=\"light dark\">\n"
	       "<title>{name}: {name}</title>\n",
	       nonce, nonce, basename(analysis->files.at[0]->path),
	       COUNT(analysis->findings.count + analysis->omitted_findings, "finding"));
	fprintf(page->out, "<style nonce=\"%s\">\n%s</style>\n</head>\n<body>\n", nonce, style);
	page_put_header(page);
	page_put_findings(page);
	page_put_storage(page);
	page_put_timeline(page);
	page_put_matrix(page);
	page_put_coverage(page);
	page_put_tables(page);
	put_footer(page->out);
	page_put_timeline_data(page);
	fprintf(page->out, "<script nonce=\"%s\">\n%s\n</script>\n", nonce, library);
	fprintf(page->out, "<script nonce=\"%s\">\n%s</script>\n</body>\n</html>\n", nonce, script);
}

static int write_page(FILE *out, const char *library, struct analysis **analysis,
		      const char *const *traces, unsigned int count, struct file_choice *choice)
{
	struct plot *plot;
	uint64_t random[2];
	int status;

	/* Only elements with this nonce run, and no trace can have known it. */
	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return ibtap_fail(errno, "cannot get random bytes: %m");
	status = plot_run(&plot, analysis, traces, count);
	if (!status) {
		judge_runs(choice, *analysis);
		put_page(&(struct page){ out, *analysis, plot }, library,
			 PHRASE("%020" PRIu64 "-%020" PRIu64, random[0], random[1]));
	}
	plot_free(plot);
	return status;
}

int html_report(const char *path, struct analysis **analysis, const char *const *traces,
		unsigned int count, struct file_choice *choice)
{
	struct output file;
	char *library;
	int error = read_library(&library);

	*analysis = NULL;
	if (!error) {
		error = output_open_stream(&file, path);
		error = output_finish_stream(
			&file,
			error ?: write_page(file.stream, library, analysis, traces, count, choice));
	}
	if (error)
		analysis_free(*analysis);
	free(library);
	return error;
}
