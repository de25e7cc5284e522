"""Other people on the real MediaWiki that scripts/mediawiki.sh starts. Shares no code with Keel's client."""

import httpx

PASSWORD = "loopback-only-password"
KEELS_LOGIN = {"KEEL_WIKI_USERNAME": "Editor@keel", "KEEL_WIKI_PASSWORD": "0123456789abcdefghijklmnopqrstuv"}


class Person:
    def __init__(self, api, name):
        self.api = api
        self.client = httpx.Client(timeout=120, trust_env=False)
        token = self.call(action="query", meta="tokens", type="login")["query"]["tokens"]["logintoken"]
        reply = self.call(action="clientlogin", username=name, password=PASSWORD, logintoken=token, loginreturnurl=api)
        assert reply["clientlogin"]["status"] == "PASS", reply
        self.token = self.call(action="query", meta="tokens")["query"]["tokens"]["csrftoken"]

    def call(self, **fields):
        reply = self.client.post(self.api, data={"format": "json", "formatversion": 2, **fields}).json()
        assert "error" not in reply, reply
        return reply

    def do(self, action, **fields):
        return self.call(action=action, token=self.token, **fields)[action]

    def edit(self, title, text):
        return self.do("edit", title=title, text=text).get("newrevid")

    def replace(self, title, old, new):
        text = self.text(title)
        assert old in text
        return self.edit(title, text.replace(old, new, 1))

    def undo(self, title, revision):
        self.do("edit", title=title, undo=revision)

    def history(self, title):
        """Oldest first, each with its `text`."""
        wanted = {"rvprop": "ids|user|comment|flags|content", "rvslots": "main", "rvlimit": 50, "rvdir": "newer"}
        revisions, more = [], {}
        while more is not None:
            reply = self.call(action="query", prop="revisions", titles=title, **wanted, **more)
            revisions += reply["query"]["pages"][0].get("revisions", [])
            more = reply.get("continue")
        return [each | {"text": each["slots"]["main"]["content"]} for each in revisions]

    def text(self, title):
        return self.history(title)[-1]["text"]

    def keels_edits(self, title):
        return [revision for revision in self.history(title) if revision["user"] == "Editor"]

    def html(self, text):
        return self.call(action="parse", title="Preview", text=text, prop="text")["parse"]["text"]
