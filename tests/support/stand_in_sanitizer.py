"""Plays compute-sanitizer with no GPU: copies a recorded log to --log-file, and runs the target.

`script.json` beside the executable holds the scenes; the first whose words all stand in the
command line, or in the working folder's `judged.cu`, is played. Each call is appended to
`calls.jsonl`. In a log, `<copy>` stands for the folder in which a trial mirrors `/`.
"""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

home, words = Path(sys.argv[1]), sys.argv[2:]
script = json.loads((home / "script.json").read_text())
if words in (["--help"], ["--version"]):
    print(Path(script["help"]).read_text())
    sys.exit(0)

with (home / "calls.jsonl").open("a") as calls:
    calls.write(json.dumps(words) + "\n")
said = " ".join([*words, *(path.read_text() for path in Path().glob("judged.cu"))])
scene = next(s for s in script["scenes"] if all(word in said for word in s["when"]))
log = Path(words[words.index("--log-file") + 1].replace("%%", "%"))
while words[0].startswith("--"):
    words = words[1 if words[0] == "--dump-kernel-launches" else 2 :]

text = Path(scene["log"]).read_text() if scene["log"] else ""
text = text.replace("<copy>", "".join(os.environ.get("PWD", "").partition("/copy")[:2]))
summary = text.find("========= ERROR SUMMARY")
summary = len(text) if summary < 0 else summary
if scene["outlives_its_target"]:
    signal.signal(signal.SIGTERM, lambda *_: None)
log.write_text(text[:summary])
os.environ["STAND_IN_LOG"] = str(log)  # a target may add records of its own
code = subprocess.call(words, close_fds=False) if scene["runs"] else 0
if added := len(re.findall(r"(?m)^=+ \w", log.read_text()[summary:])):
    text = f"{text[:summary]}========= ERROR SUMMARY: {added} errors\n"
time.sleep(scene["seconds"])
if scene["prints"]:
    os.write(2, scene["prints"].encode())
with log.open("a") as file:
    if code < 0:
        file.write("========= Error: process didn't terminate successfully\n")
    if code and "terminated before" not in text:
        file.write("========= Target application returned an error\n")
    file.write(text[summary:])
sys.exit(abs(code) if scene["exit"] is None else scene["exit"])
