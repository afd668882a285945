"""Frames come as a player shows them."""

from contextlib import closing
from fractions import Fraction

import av
import numpy as np
import pytest
from helpers import rows

import minekeras
from minekeras.io.capture import Capture
from minekeras.io.video import Video

CORNER = np.zeros((48, 64), np.uint8)
CORNER[:16, :32] = 255


def film(path, pictures, aspect=1, turn=0, mirror=False, x264=""):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 10, {"crf": "5", "x264-params": x264})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        stream.set_display_rotation(turn, hflip=mirror)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="gray")))
        container.mux(stream.encode())
    return path


def shown(reader, path):
    with closing(reader(path)) as video:
        return [frame.rgb()[..., 1] > 127 for frame in video]


@pytest.mark.parametrize("reader", [Video, Capture])
@pytest.mark.parametrize("turn", [0, 90, 180, 270])
@pytest.mark.parametrize("aspect", [1, 2, 0.5])
def test_pixels_are_made_square_before_the_turn(reader, turn, aspect, tmp_path):
    expected = np.repeat(CORNER, int(2 * aspect), axis=1)[:, ::2] > 0
    (found,) = shown(reader, film(tmp_path / "a.mp4", [CORNER], aspect, turn))
    np.testing.assert_array_equal(found, np.rot90(expected, turn // 90))


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_mirror_tag_is_followed(turn, tmp_path):
    (found,) = shown(Video, film(tmp_path / "a.mp4", [CORNER], turn=turn, mirror=True))
    np.testing.assert_array_equal(found, np.rot90(CORNER > 0, turn // 90)[:, ::-1])


def test_the_annotated_video_keeps_the_shape_of_wide_pixels(tmp_path):
    minekeras.predict("segment", film(tmp_path / "a.mp4", [CORNER], Fraction(40, 33)), tmp_path / "out")
    with av.open(str(tmp_path / "out" / rows(tmp_path / "out")[0]["video"])) as container:
        assert next(container.decode(video=0)).to_image().size == (384, 236)  # 78x48, at the least size of an overlay.


def test_a_moving_lump_has_no_comb_in_interlaced_video(tmp_path):
    lump = np.zeros((64, 64), np.uint8)
    lump[16:48, 8:24] = 255
    woven = lump.copy()
    woven[1::2] = np.roll(lump, 12, axis=1)[1::2]
    (found,) = shown(Video, film(tmp_path / "interlaced.mp4", [woven], x264="interlaced=1:tff=1"))
    np.testing.assert_array_equal(found[:47], lump[:47] > 0)
    np.testing.assert_array_equal(shown(Video, film(tmp_path / "progressive.mp4", [woven]))[0], woven > 0)


@pytest.mark.parametrize("name", ["a.mp4", "a.h264"])
def test_skimming_gives_spaced_key_frames_at_their_true_times(name, tmp_path):
    pictures = [np.roll(CORNER, step, axis=1) for step in range(30)]
    with closing(Video(film(tmp_path / name, pictures, x264="keyint=5:min-keyint=5:scenecut=0"))) as video:
        video.skim(7 / float(video.rate))
        found = [(round(frame.time * video.rate), (frame.rgb()[0, :, 1] > 127).argmax()) for frame in video]
    assert found == [(0, 0), (10, 10), (20, 20)]
