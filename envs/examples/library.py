from asynctool_env.toolkits import ToolError, Toolkit, tool


class Library(Toolkit):
    name = "library"

    @tool(read_only=True, service="catalogue", latency=3)
    def search(self, title: str) -> list[dict]:
        """List the copies of a title, with the days that each takes to arrive."""
        copies = self.state["copies"].items()
        return [{"copy_id": key, "days": copy["days"]} for key, copy in copies if copy["title"] == title]

    @tool(service="desk", latency=5)
    def reserve(self, copy_id: str, member: str) -> dict:
        """Reserve a copy for a member."""
        copy = self.record("copies", copy_id, "copy")
        if "member" in copy:
            raise ToolError(f"{copy_id} is already reserved")
        copy["member"] = member
        return {"pickup_code": self.new_id("P", copy_id, member)}
