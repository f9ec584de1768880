"""An inspector at the terminal, who hears the hits and types the answers."""

from pathlib import Path

from rigflow.blocks.acoustic.inspector import Inspector
from rigflow.blocks.acoustic.listening import audible, slowdown
from rigflow.blocks.acoustic.messages import Question, Reply
from rigflow.drivers.audio import wav_bytes
from rigflow.drivers.errors import PlaybackError
from rigflow.drivers.playback import play
from rigflow.runtime import BlockError, ParameterError, context


class Person(Inspector):
    """Play the hits of each question, which `AttachSounds` has added, and ask the person at the terminal."""

    def start(self) -> None:
        super().start()
        if not context.has_terminal():
            raise ParameterError(
                "there is no terminal at which a person could answer: run this in one, "
                "or set `answers` to a table with the columns hit and defect"
            )
        self._greeted = self._gone = self._mute = False

    def reply(self, question: Question, number: int) -> Reply | None:
        if self._gone or context.stopping():
            return None
        if not question.sounds:
            raise BlockError("a question came with no sounds to play: wire it through acoustic.AttachSounds")
        recording = context.result_path(f"listen/question-{number:02}.wav")
        recording.write_bytes(wav_bytes(audible(question.sounds)))
        if not self._greeted:
            self._greet(slowdown(question.sounds))

        choice = "replay"
        while choice == "replay":
            self._play(recording)
            choice = self._choose(question, number)
        self._gone = choice == "quit"
        return choice if isinstance(choice, Reply) else None

    def _greet(self, slower: int) -> None:
        self._greeted = True
        speed = f", {slower} times slower than it was recorded" if slower > 1 else ""
        context.log(f"Each hit is played twice{speed}. 'undo' takes back an answer; 'quit' ends with the map so far.")
        if self.naming.wired:
            context.log("'enough' skips to naming the clusters.")
        else:
            context.log("report.html, in the run's folder, follows your answers.")

    def _play(self, recording: Path) -> None:
        if not self._mute:
            try:
                play(recording)
                return
            except PlaybackError as error:
                self._mute = True
                context.log(f"No sound can be played here: {error}. Open each question's file in a player instead.")
        context.log(f"Listen to {recording}")

    def _choose(self, question: Question, number: int) -> str:
        """Ask until what is typed starts one of the choices. The first such is taken, so "u" is unsure."""
        if question.b is None:
            wording, choices = f"Is hit {question.a} defective?", [Reply.YES, Reply.NO, Reply.UNSURE, "replay"]
        else:
            wording = f"Do hits {question.a} and {question.b} sound alike?"
            choices = [Reply.SAME, Reply.DIFFERENT, Reply.UNSURE, "replay", *["enough"] * self.naming.wired]
        choices += [Reply.UNDO, "quit"]
        while (typed := context.ask(f"Question {number}. {wording} ({'/'.join(choices)}) ")) is not None:
            for choice in choices:
                if typed.strip() and choice.startswith(typed.strip().lower()):
                    return choice
            context.log(f"Type one of {', '.join(choices)}. The first letter will do, except for undo.")
        return "quit"
