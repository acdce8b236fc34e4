"""init, plugins and new-plugin."""

import re
import tempfile
from pathlib import Path
from string import Template

import click

from bifmech.cli.shared import plugin_option
from bifmech.errors import InputError

_TEMPLATES = Path(__file__).parent / "plugin_template"


@click.command()
@click.argument("domain")
@plugin_option
def init(domain: str, plugins: list[Path]) -> None:
    """Print a commented scenario for DOMAIN that runs as it is."""
    from bifmech.api.editing import template
    from bifmech.domain.contract import check_attributes
    from bifmech.domain.registry import registry_with

    kind = registry_with(plugins).domain(domain)
    check_attributes(kind)
    click.echo(template(kind), nl=False)


@click.command("plugins")
@plugin_option
def list_plugins(plugins: list[Path]) -> None:
    """List domains, their levers, versions and faults."""
    from bifmech.domain.registry import registry_with
    from bifmech.domain.trial import domain_faults, required_parameters

    for plugin in registry_with(plugins).plugins:
        click.echo(f"{plugin.name} ({plugin.version})")
        if plugin.fault:
            click.echo(f"  FAULT: {plugin.fault}")
        for kind in plugin.domains:
            if required := required_parameters(kind):
                click.echo(f"  domain {kind.name}; not tried, as it needs values for: {', '.join(required)}")
                continue
            faults = domain_faults(kind)
            levers = (
                ""
                if faults
                else f"; levers at its defaults: {', '.join(lever.name for lever in kind.read({}).levers())}"
            )
            click.echo(f"  domain {kind.name}{levers}")
            for fault in faults:
                click.echo(f"  FAULT: {fault}")


@click.command()
@click.argument("name")
@click.option("--populations", is_flag=True, help="Start from any populations, actions and stocks, not a 2x2 game.")
def new_plugin(name: str, populations: bool) -> None:
    """Write an installable plugin with a domain called NAME, in ./NAME."""
    from bifmech.domain.registry import registry_with
    from bifmech.files.output import writing_to

    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise InputError("must start with a letter and hold only letters, digits and hyphens, as in water-use", "NAME")
    if name in registry_with().domains or name.lower() == "domains":
        raise InputError(f"'{name}' is taken by an installed domain; choose another", "NAME")
    if Path(name).exists():
        raise InputError("exists already; choose another name, or move it", file=name)
    words = re.split("[-_]", name)
    names = {
        "name": name,
        "module": f"bifmech_{'_'.join(words).lower()}",
        "Class": "".join(word.capitalize() for word in words) + "Domain",
    }
    with writing_to(Path(name)), tempfile.TemporaryDirectory(dir=".") as staging:
        own = _TEMPLATES / ("populations" if populations else "2x2")
        for source in (*_TEMPLATES.glob("*.template"), *own.glob("*.template")):
            target = Path(staging, name, source.stem.replace("MODULE", names["module"]))
            target.parent.mkdir(exist_ok=True)
            target.write_text(Template(source.read_text("utf-8")).substitute(names), "utf-8")
        Path(staging, name).rename(name)
    click.echo(f"Wrote ./{name}. Next:\n  pip install -e ./{name}\n  bifmech run {name}/example.toml")


COMMANDS = [init, list_plugins, new_plugin]
