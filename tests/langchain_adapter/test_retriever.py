import pytest
from langchain_core.runnables import RunnableLambda
from langchain_tests.integration_tests import RetrieversIntegrationTests

from langchain_layered_memory import InvalidInputError, LayeredMemoryRetriever
from tests.langchain_adapter.helpers import session, thread


@pytest.fixture
def memory(open_memory):
    memory = open_memory()
    for place in ("harbour", "island", "north pier", "old town"):
        memory.session("s", "a").add_document(f"The ferry to the {place} leaves every hour.", source=f"{place}.md")
    return memory


class TestStandard(RetrieversIntegrationTests):
    retriever_constructor = LayeredMemoryRetriever
    retriever_query_example = "When does the ferry leave?"

    @pytest.fixture(autouse=True)
    def keep_memory(self, memory):
        self.memory = memory

    @property
    def retriever_constructor_params(self):
        return {"memory": self.memory, "session_id": "s", "user_id": "a"}


def test_the_best_hit_is_first_and_names_its_source(memory):
    best = LayeredMemoryRetriever(memory, "s", "a").invoke("ferry to the island")[0]
    assert "island" in best.page_content
    assert (best.metadata["kind"], best.metadata["source"]) == ("document", "island.md")


async def test_without_ids_of_its_own_it_follows_the_run(memory):
    retriever = LayeredMemoryRetriever(memory)
    assert await retriever.ainvoke("ferry", thread(user_id="a"))
    assert RunnableLambda(lambda query: retriever.invoke(query)).invoke("ferry", session(user_id="a"))
    assert retriever.invoke("ferry", session(user_id="b")) == []
    with pytest.raises(InvalidInputError, match="session_id"):
        retriever.invoke("ferry")


def test_ids_of_its_own_are_never_overridden_by_the_run(memory):
    for retriever in (LayeredMemoryRetriever(memory, "s"), LayeredMemoryRetriever(memory, user_id="b")):
        assert retriever.invoke("ferry", session(user_id="a")) == []
