"""The page of `replay --html`, as a real browser lays it out."""

import html
import json
import os
import re

import support

FAULTY = support.BUILD / "tests/adapter/faulty_adapter"

# The page forbids scripts, so a page of our own frames it and measures it from outside.
PROBE = """<!DOCTYPE html><iframe src="story.html" width="1100" height="900"></iframe><pre></pre>
<script>onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  const look = cell => ({text: cell.innerText, box: cell.getBoundingClientRect(),
                         outline: frames[0].getComputedStyle(cell).outlineStyle});
  const details = page.querySelector("td.target details"), closed = details.offsetHeight;
  details.querySelector("summary").click();
  document.querySelector("pre").textContent = JSON.stringify({
    target: all("td.target").map(look), unwinder: all("td.unwinder").map(look),
    differs: all(".differs td").map(cell => cell.innerText),
    tags: [...new Set(all("*").map(element => element.localName))],
    links: all("nav a").map(link => page.querySelector(link.hash + " h1").innerText),
    notes: all(".notes").map(notes => notes.innerText),
    programs: all(".program").map(program => program.textContent),
    title: page.title, unfolds: details.offsetHeight > closed,
    loads: frames[0].performance.getEntriesByType("resource").length,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth});
}</script>"""


class Page(support.TestCase):
    def setUp(self):
        self.folder = self.temporary_directory()
        self.page = self.folder / "story.html"

    def measure(self):
        probe = self.folder / "probe.html"
        probe.write_text(PROBE)
        result = support.execute(
            support.need_program("chromium"),
            "--headless",
            "--no-sandbox",  # containers and root lack what it needs, and both pages are ours
            "--disable-gpu",
            "--disable-background-networking",
            "--allow-file-access-from-files",
            f"--user-data-dir={self.folder / 'profile'}",
            "--dump-dom",
            probe.as_uri(),
            env=os.environ | {"HOME": str(self.folder)},
        )
        found = re.search(r"<pre>(.+?)</pre>", result.stdout, re.DOTALL)
        self.assertTrue(found, result.stderr)
        return json.loads(html.unescape(found[1]))

    def test_two_lanes_with_the_guilty_pair_marked(self):
        bug = "chunk-size-double-fetch"
        case = support.SOURCE / f"corpus/regressions/{bug}.case"
        self.stackrace("replay", case, "--bug", bug, "--html", self.page, code=1)
        page = self.measure()
        self.assertLessEqual(
            max(cell["box"]["right"] for cell in page["target"]),
            min(cell["box"]["left"] for cell in page["unwinder"]),
        )
        (store,) = [cell for cell in page["target"] if cell["outline"] == "solid"]
        (read,) = [cell for cell in page["unwinder"] if cell["outline"] == "solid"]
        self.assertRegex(read["text"], r"(?s)guilty read.*header.*size 16384")
        self.assertRegex(store["text"], r"(?s)guilty store.*size = 32768")
        self.assertLess(read["box"]["bottom"], store["box"]["top"])
        self.assertEqual((page["unfolds"], page["loads"], page["overflows"]), (True, 0, False))

    def test_a_search_s_page_has_each_finding_with_its_count_and_program(self):
        bugs = "code-address-reuse,non-ascii-name"
        search = "fuzz", "--runs", "5000", "--keep-going", "--no-confirm", "--bug", bugs
        summary = self.stackrace_json(*search, "--out", self.folder, "--html", self.page, code=1)
        findings = summary["findings"]
        page = self.measure()
        self.assertGreater(len(findings), 1)
        self.assertEqual(
            page["links"], [f"{each['verdict']} {each['reason']}" for each in findings]
        )
        for finding, notes in zip(findings, page["notes"], strict=True):
            self.assertIn(f"Seen {finding['hits']} time", notes)
        self.assertTrue(page["programs"])
        for program in page["programs"]:
            compile(program, "program", "exec")
        self.assertEqual((page["loads"], page["overflows"]), (0, False))

    def test_names_and_paths_stay_text(self):
        case = self.folder / "<script>&.case"
        case.write_text("stackrace case 1\npython 3.13\ncall a\n")
        environment = os.environ | {"FAULT": "markup"}
        result = support.execute(FAULTY, "replay", case, "--html", self.page, env=environment)
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertNotIn("\033", result.stdout)
        page = self.measure()
        self.assertFalse({"img", "script"} & set(page["tags"]))
        self.assertIn("<script>&.case", page["title"])
        self.assertIn("<img src=x></td>&amp;\\x1b[2J\\xff", page["differs"][1])


if __name__ == "__main__":
    support.main()
