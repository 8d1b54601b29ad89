"""A verdict as JUnit XML, which CI servers show as tests."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from unglass.parity.verdict import Verdict


def junit_xml(verdict: Verdict) -> bytes:
    root = Element("testsuites", name=_printable(f"unglass verify {verdict.bundle}"))
    for target in verdict.targets:
        suite = SubElement(root, "testsuite", name=target.name)
        SubElement(SubElement(suite, "properties"), "property", name="engine", value=target.engine)
        seen: dict[tuple[str, str], int] = {}
        first_failure = target.first_failure
        for check in target.checks:
            name = _printable(f"{check.tensor} on {check.pair}")
            count = seen[check.subject, name] = seen.get((check.subject, name), 0) + 1
            name += f", call {count}" if count > 1 else ""
            case = SubElement(suite, "testcase", classname=f"{target.target}.{check.subject}", name=name)
            figures = f"{check.db:.1f} dB in {check.precision}; the floor is {check.floor:.0f} dB"
            if not check.passed:
                failure = SubElement(case, "failure", message=figures)
                failure.text = _printable(target.conclusion()) if check is first_failure else None
            SubElement(case, "system-out").text = figures
        for note in target.notes:
            SubElement(SubElement(suite, "testcase", classname=target.target, name=note), "skipped")
    if verdict.errors:
        suite = SubElement(root, "testsuite", name="not verified")
        for number, error in enumerate(verdict.errors, 1):
            case = SubElement(suite, "testcase", classname="bundle", name=f"error {number}")
            SubElement(case, "error", message=_printable(error))
    for group in (root, *root):
        for key, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
            group.set(key, str(len(group.findall(f".//{tag}"))))
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True)


def _printable(text: str) -> str:
    """XML cannot hold the control characters that a folder's name may."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
