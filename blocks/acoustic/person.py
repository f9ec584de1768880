"""An inspector at the terminal, who hears the hits and types the answers."""

from contextlib import closing
from pathlib import Path

from rigflow.blocks.acoustic.inspector import Inspector
from rigflow.blocks.acoustic.listening import Clips, audible, slowdown
from rigflow.blocks.acoustic.messages import Question, Reply
from rigflow.drivers.audio import wav_bytes
from rigflow.drivers.errors import PlaybackError
from rigflow.drivers.playback import play
from rigflow.drivers.survey import Hit
from rigflow.runtime import Input, ParameterError, context

COMPARING = (Reply.SAME, Reply.DIFFERENT, Reply.UNSURE, "replay", "enough", "quit")
NAMING = (Reply.YES, Reply.NO, Reply.UNSURE, "replay", "quit")


class Person(Inspector):
    """Play the hits of each question, and ask the person at the terminal."""

    hit: Input[Hit]

    def start(self) -> None:
        if not context.has_terminal():
            raise ParameterError(
                "there is no terminal at which a person could answer: run this in one, "
                "or set `answers` to a table with the columns hit and defect"
            )
        self._asked = 0
        self._gone = False
        self._mute = False

    def run(self) -> None:
        with closing(Clips()) as self._clips:
            for hit in self.hit:
                self._clips.add(hit)
            super().run()

    def reply(self, question: Question) -> Reply | None:
        if self._gone or context.stopping():
            return None
        self._asked += 1
        sounds = [self._clips[hit] for hit in question.hits]
        recording = context.result_path(f"listen/question-{self._asked:02}.wav")
        recording.write_bytes(wav_bytes(audible(sounds)))
        if self._asked == 1:
            speed = f", {slower} times slower than it was recorded" if (slower := slowdown(sounds)) > 1 else ""
            context.log(f"Each hit is played twice{speed}. 'enough' skips to naming the clusters; 'quit' ends here.")

        choice = "replay"
        while choice == "replay":
            self._play(recording)
            choice = self._choose(question)
        self._gone = choice == "quit"
        return choice if isinstance(choice, Reply) else None

    def _play(self, recording: Path) -> None:
        if not self._mute:
            try:
                play(recording)
                return
            except PlaybackError as error:
                self._mute = True
                context.log(f"No sound can be played here: {error}. Open each question's file in a player instead.")
        context.log(f"Listen to {recording}")

    def _choose(self, question: Question) -> str:
        """Ask until what is typed is one of the choices, or the start of one."""
        if question.b is None:
            wording, choices = f"Is hit {question.a} defective?", list(NAMING)
        else:
            wording, choices = f"Do hits {question.a} and {question.b} sound alike?", list(COMPARING)
        while (typed := context.ask(f"Question {self._asked}. {wording} ({'/'.join(choices)}) ")) is not None:
            matches = [choice for choice in choices if choice.startswith(typed.strip().lower())]
            if len(matches) == 1:
                return matches[0]
            context.log(f"Type one of {', '.join(choices)}, or its first letter.")
        return "quit"
