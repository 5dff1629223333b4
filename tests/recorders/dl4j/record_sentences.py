"""Record word vectors in each format, and the arrays of sentences. Needs a JDK and Maven."""

from run_programs import ROOT, run

if __name__ == "__main__":
    run(
        "SentenceFixtures",
        ROOT / "tests" / "data" / "sentences",
        artifacts=["org.deeplearning4j:deeplearning4j-nlp"],
        options=["-Duser.language=en"],
    )
