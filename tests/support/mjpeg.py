import base64
import contextlib
import http.server
import threading
import time

import cv2
import numpy as np

PASSWORD = "p@ss#%41/:x"
PICTURE = np.full((120, 160, 3), (40, 160, 220), np.uint8)


@contextlib.contextmanager
def mjpeg_camera(fps, tls=None, logins=None):
    """`tls` is a server's context. Each login that is sent is added to `logins`."""
    logins = [] if logins is None else logins

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            logins.extend(filter(None, [self.headers["Authorization"]]))
            allowed = (
                self.headers["Authorization"] == "Basic " + base64.b64encode(f"viewer:{PASSWORD}".encode()).decode()
            )
            self.send_response(200 if allowed else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            jpeg = cv2.imencode(".jpg", PICTURE)[1].tobytes()
            with contextlib.suppress(OSError):
                while allowed:
                    self.wfile.write(
                        b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
                    )
                    time.sleep(1 / fps)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}/video"
        server.shutdown()
