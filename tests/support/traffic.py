"""What passes between a tab and the app."""

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg


class Traffic:
    """Whether a run that the tab asked for has yet to start or to end.

    The page calls itself idle until the app starts the run, and again between two runs of one click.
    """

    def __init__(self, page):
        self._forget()
        page.on("websocket", self._follow)

    def _follow(self, socket):
        self._forget()
        socket.on("framesent", self._sent)
        socket.on("framereceived", self._received)
        socket.on("close", self._forget)

    def _forget(self, *_):
        self.asked = self.running = False
        #: The fragments that have asked to refresh themselves since the tab connected.
        self.timers = set()

    def _sent(self, frame):
        message = BackMsg.FromString(frame)
        if message.HasField("rerun_script") and not message.rerun_script.is_auto_rerun:
            self.asked = True

    def _received(self, frame):
        message = ForwardMsg.FromString(frame)
        if message.HasField("new_session"):
            self.asked, self.running = False, True
        elif message.HasField("auto_rerun"):
            self.timers.add(message.auto_rerun.fragment_id)
        elif message.HasField("script_finished"):
            self.running = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN
