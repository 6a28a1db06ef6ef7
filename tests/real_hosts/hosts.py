"""The real hosts, run headless in a scratch home with an empty environment, against the scripted model."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psutil
import tomlkit
from real_hosts.scripted_model import Reply

INSTALLED = Path(os.environ["REAL_HOSTS_DIR"])
EXECUTABLES = {
    "dsh": "dsh/bin/dsh",
    "claude": "claude/node_modules/@anthropic-ai/claude-code-*/claude",
    "codex": "codex/node_modules/@openai/codex-*/vendor/*/bin/codex",
    "pnpm": "pnpm/node_modules/.bin/pnpm",
    "node": "node/bin/node",
}
# Hosts wait some seconds for our tools. That wait is stretched, so that a busy machine fails no test.
PATIENCE = 10


class User:
    """One person's machine: a home, DSH, Claude Code and Codex on PATH, and a git project."""

    def __init__(self, folder, model):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "start these tests with tests/real_hosts/run"
        self.model = model
        self.home = folder / "home"
        self.store = self.home / ".expmem"
        self.python = Path(sys.executable)  # of the environment in which expmem is installed
        # First on PATH, so that a host which the machine itself has installed is never run.
        self.bin = self.home / "bin"
        self.bin.mkdir(parents=True)
        for name, pattern in EXECUTABLES.items():
            (self.bin / name).symlink_to(min(INSTALLED.glob(pattern)).resolve())
        self.environment = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "EXPMEM_HOME": str(self.store),
            "CLAUDE_CONFIG_DIR": str(self.home / ".claude"),
            "CODEX_HOME": str(self.home / ".codex"),
            "DSH_HOME": str(self.home / ".dsh"),
        }
        # The model's default place: Codex would not pass HF_HOME on to the MCP server.
        (self.home / ".cache").mkdir()
        (self.home / ".cache" / "huggingface").symlink_to(os.environ["REAL_HOSTS_MODELS"])
        self.project = self.new_project("app")
        self.hosts = {host.name: host(self) for host in (Dsh, Claude, Codex)}

    def new_project(self, name):
        project = self.home / name
        project.mkdir()
        (project / "README.md").write_text(f"# {name}\n")
        # Claude Code writes its log late, so the hook after an instant command can read the count before it.
        (project / "build.sh").write_text("sleep 0.6; echo built\n")
        self.run(["git", "init", "-q"], cwd=project)
        self.run(["git", "add", "."], cwd=project)
        self.run(["git", "-c", "user.name=u", "-c", "user.email=u@example.com", "commit", "-qm", name], cwd=project)
        return project

    def run(self, command, cwd=None, **environment):
        # Files and not pipes, so that a process left behind fails the test that looks for it and hangs no other.
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            code = subprocess.call(
                [str(word) for word in command],
                cwd=cwd or self.project,
                env=self.environment | environment,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                timeout=180,
            )
            out.seek(0)
            err.seek(0)
            done = subprocess.CompletedProcess(command, code, out.read(), err.read())
        assert code == 0, f"{command} exited with {code}\n{done.stdout}\n{done.stderr}"
        return done

    def expmem(self, *arguments, **options):
        return self.run([self.python.with_name("expmem"), *arguments], **options).stdout

    def report(self, *arguments, **options):
        return json.loads(self.expmem(*arguments, "--json", **options))

    def processes(self):
        """Those that run in this user's home, which only the test can have started."""
        found = psutil.process_iter(["environ", "cmdline"])
        return [process for process in found if (process.info["environ"] or {}).get("HOME") == str(self.home)]

    def processes_left(self):
        """The commands of those that do not end within a moment, which are then killed."""
        _, left = psutil.wait_procs(self.processes(), timeout=2)
        for process in left:
            process.kill()
        return [process.info["cmdline"] for process in left]


class Host:
    name: str
    compacts_at: int  # tokens, as configured here

    def __init__(self, user):
        self.user = user
        self.session = None
        self.output = None

    def ask(self, prompt, *script, resume=False, cwd=None, **environment):
        """Runs one turn to its end, and returns the requests that the model received."""
        model = self.user.model
        model.requests = []
        model.script.extend([*script] or [Reply("Done.")])
        command = self.command(prompt, resume)
        self.output = self.user.run(command, cwd, **self.environment(), **environment)
        if model.errors:
            raise model.errors.pop(0)
        assert not model.script, f"the turn ended early\n{self.output.stdout}\n{self.output.stderr}"
        return model.requests

    def call(self, tool, tokens=None, **arguments):
        """A step in which the model calls one of expmem's tools."""
        return Reply(tool=self.tool_name(tool), arguments=arguments, tokens=tokens)

    def report_back(self, text):
        """The step with which a subagent ends."""
        return Reply(text)

    def logs(self):
        return sorted(self.folder.glob("projects/**/*.jsonl")) + sorted(self.folder.glob("sessions/**/*.jsonl*"))


class Dsh(Host):
    name = "dsh"
    compacts_at = 678_464  # stock settings: window - output reserve - headroom

    def __init__(self, user):
        super().__init__(user)
        self.folder = Path(user.environment["DSH_HOME"])
        self.folder.mkdir()
        # Stock DSH keeps the last 119,000 tokens, which would leave nothing to compact in a short conversation.
        self.patch = self.folder / "cordis.patch.yml"
        self.patch.write_text("- {id: compaction-basic, config: {retainTokens: 1}}\n")
        # DSH unpacks 80 MB here at its first start.
        (INSTALLED / "dsh" / "unpacked").mkdir(exist_ok=True)
        (user.home / ".cache" / "pkg").symlink_to(INSTALLED / "dsh" / "unpacked")

    def use_web_build(self):
        """The older one from npm, which speaks chat completions and writes log format 0."""
        (self.user.bin / "dsh").unlink()
        (self.user.bin / "dsh").symlink_to(INSTALLED / "web-dsh/node_modules/.bin/dsh")
        self.compacts_at = 800_000

    def add_bundle(self, folder, profile="headless"):
        self.user.run(["dsh", "plugin", "--profile", profile, "add", folder])

    @contextmanager
    def web(self):
        """Serves the web page, and gives its address."""
        command = ["dsh", "web", "--no-open", "--port", "0"]
        environment = self.user.environment | self.environment()
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=self.user.project, env=environment, **pipes) as server:
            try:
                yield next(line.split()[2] for line in server.stdout if line.startswith("dsh web: http"))
            finally:
                server.terminate()

    def environment(self):
        return {"DEEPSEEK_BASE_URL": self.user.model.url, "DEEPSEEK_API_KEY": "dummy", "DSH_TELEMETRY_DISABLED": "1"}

    def command(self, prompt, resume):
        if not resume:
            return ["dsh", "--profile", "headless", prompt]
        latest = max(self.folder.glob("sessions/*/*/session*.jsonl*"), key=lambda log: log.stat().st_mtime)
        return ["dsh", "--profile", "headless", "--session-id", latest.parent.name, prompt]

    def tool_name(self, tool):
        return tool

    def shell(self, command, tokens=None):
        return Reply(tool="bash", arguments={"command": command, "description": "Run it"}, tokens=tokens)


class Claude(Host):
    name = "claude"
    compacts_at = 367_000  # stock settings, with a model of 1M tokens: 400,000 - 33,000

    def __init__(self, user):
        super().__init__(user)
        self.folder = Path(user.environment["CLAUDE_CONFIG_DIR"])
        self.folder.mkdir()
        # The only commands that scripts may run. Leave to use expmem's tools has to come from `expmem setup`.
        allowed = ["Bash(sh build.sh)", "Bash(tail -5)"]
        (self.folder / "settings.json").write_text(json.dumps({"permissions": {"allow": allowed}}))
        user.environment |= {
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def environment(self):
        return {
            "ANTHROPIC_BASE_URL": self.user.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "MCP_CONNECT_TIMEOUT_MS": str(5_000 * PATIENCE),
        }

    def command(self, prompt, resume):
        if not resume:
            self.session = str(uuid4())
        return ["claude", "-p", prompt, "--resume" if resume else "--session-id", self.session]

    def tool_name(self, tool):
        return f"mcp__expmem__{tool}"

    def shell(self, command, tokens=None):
        return Reply(tool="Bash", arguments={"command": command}, tokens=tokens)


class Codex(Host):
    name = "codex"
    compacts_at = 244_800  # stock settings: 90% of 272,000

    def __init__(self, user):
        super().__init__(user)
        self.folder = Path(user.environment["CODEX_HOME"])
        self.folder.mkdir()
        self.config = self.folder / "config.toml"
        provider = {"name": "mock", "base_url": f"{user.model.url}/v1", "wire_api": "responses", "env_key": "MOCK_KEY"}
        settings = {
            "model": "gpt-5.5",
            "model_provider": "mock",
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "model_providers": {"mock": provider},
        }
        self.config.write_text(tomlkit.dumps(settings))

    def environment(self):
        return {"MOCK_KEY": "dummy"}

    def command(self, prompt, resume):
        return ["codex", "exec", *(["resume", "--last"] if resume else []), prompt]

    def tool_name(self, tool):
        return f"mcp__expmem/{tool}"

    def shell(self, command, tokens=None):
        return Reply(tool="exec_command", arguments={"cmd": command, "login": False}, tokens=tokens)

    def trust_hooks(self):
        """What a person does with `/hooks`: record the hash of each hook that Codex lists."""
        settings = tomlkit.parse(self.config.read_text())
        state = settings.setdefault("hooks", {}).setdefault("state", {})
        for hook in self.list_hooks():
            # A plugin's hook has a second hash, of all the plugin's files.
            hashes = zip(("trusted_hash", "trusted_content_hash"), hook["currentHash"].split("/"), strict=False)
            state[hook["key"]] = dict(hashes)
        self.config.write_text(tomlkit.dumps(settings))

    def be_patient(self):
        settings = tomlkit.parse(self.config.read_text())
        settings["mcp_optional_startup_grace_ms"] *= PATIENCE
        settings["mcp_servers"]["expmem"]["startup_timeout_sec"] = 10 * PATIENCE
        self.config.write_text(tomlkit.dumps(settings))

    def list_hooks(self):
        calls = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "tests", "version": "0"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.user.project)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        environment = self.user.environment | self.environment()
        with subprocess.Popen(["codex", "app-server"], cwd=self.user.project, env=environment, **pipes) as server:
            print(*map(json.dumps, calls), sep="\n", file=server.stdin, flush=True)
            answer = next(line for line in map(json.loads, server.stdout) if line.get("id") == 2)
        return answer["result"]["data"][0]["hooks"]
