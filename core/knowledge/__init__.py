"""Documents as passages, and knowledge bases to search: our own, or one that Dify or RAGFlow holds.

`words` splits English or Chinese text into words, for whatever else compares texts.
"""

from core.knowledge.embeddings import Embedding, embedding_state
from core.knowledge.index import Hit, Index
from core.knowledge.parser import EXTENSIONS, Document, read
from core.knowledge.passages import DocumentPassage, cut
from core.knowledge.retrieval import Found, search
from core.knowledge.services import SERVICES
from core.knowledge.stored import (
    KnowledgeBase,
    StoredDocument,
    add_documents,
    by_name,
    change,
    check_names,
    connect,
    create,
    delete_base,
    documents,
    get,
    listed,
    remove_documents,
)

# The names that release 0.1.0 exported.
Passage = DocumentPassage
