"""The manual's pages that come from elsewhere: the root's, and the reference from the code."""

import inspect
import re
from annotationlib import Format
from pathlib import Path

from mkdocs.structure.files import File
from typer.main import get_command

import signoff
from signoff.cli.main import app

ROOT = Path(__file__).parents[1]


def on_files(files, config):
    pages = {"commands.md": _commands(), "python.md": _python()}
    for name in ("README.md", "CONTRIBUTING.md", "SECURITY.md", "CHANGELOG.md"):
        text = (ROOT / name).read_text().replace("](docs/", "](")
        pages[name.replace("README", "index")] = text
    for name, text in pages.items():
        files.append(File.generated(config, name, content=text))
    return files


def _commands():
    def sections(command, name, parent):
        context = command.make_context(name, [], parent, resilient_parsing=True, terminal_width=96)
        if not hasattr(command, "commands") or parent is None:
            yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```"
        for own, each in getattr(command, "commands", {}).items():
            yield from sections(each, own, context)

    return "\n\n".join(["# Commands", *sections(get_command(app), "signoff", None)])


def _python():
    def described(name, thing):
        call = ""
        if inspect.isfunction(thing):
            signature = inspect.signature(thing, annotation_format=Format.STRING)
            bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
            call = inspect.Signature([p for p in bare if p.name != "self"]).format(max_width=80)
        call = re.sub(r"<function (\w+) at \w+>", r"\1", call)
        return f"```text\n{name}{call}\n\n{inspect.getdoc(thing) or ''}".rstrip() + "\n```"

    def sections():
        for name in signoff.__all__:
            yield f"## {name}"
            yield described(f"signoff.{name}", thing := getattr(signoff, name))
            for own, member in inspect.getmembers(thing) if inspect.isclass(thing) else ():
                home = getattr(getattr(member, "fget", member), "__module__", None) or ""
                if (
                    not own.startswith("_")
                    and home.startswith("signoff")
                    and inspect.getdoc(member)
                ):
                    yield described(f"{name}.{own}", member)

    return "\n\n".join(["# Python", *sections()])
