package unglass.core

import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import java.io.File
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertNotNull
import kotlin.test.assertNull

class PoseTest {
    private fun JsonElement.held(shot: Int) = Held(this["orientations"].jsonArray[shot].whole, this["front"].flag)

    private fun assertPose(case: JsonElement, actual: Pose?) {
        fun Pose.numbers() = (direction.toList() + rotation.run { listOf(w, x, y, z) }).map { it.toFloat() }
        val expected = case["pose"].orNull?.toPose() ?: return assertNull(actual)
        assertClose(expected.numbers().toFloatArray(), assertNotNull(actual).numbers().toFloatArray(), 1e-6)
    }

    @Test
    fun attitudes() = forEachCase("attitudes") { case ->
        val (first, second) = listOf("first", "second").map { case[it].decoded<Quaternion>() }
        fun pose() = Pose.between(first, second, case.held(0), case.held(1))
        if (case["pose"].orNull == null) assertFailsWith<UnglassException> { pose() } else assertPose(case, pose())
    }

    @Test
    fun streams() = forEachCase("streams") { case ->
        fun JsonElement.nanos() = Math.round(number * 1e9)
        val stream = AttitudeStream()
        for (sample in case["samples"].jsonArray) stream.add(sample["seconds"].nanos(), sample["attitude"].decoded())
        val (first, second) = case["shutters"].jsonArray.map { stream.at(it.nanos()) }
        val shots = Shot(case.held(0).orientation, first) to Shot(case.held(1).orientation, second)
        assertPose(case, Capture(shots.first, shots.second, case["front"].flag).pose())
    }

    @Test
    fun lenses() = forEachCase("android_lenses") { case ->
        val (first, second) = case["lenses"].decoded<List<LensPose>>()
        assertPose(case, Pose.between(first, second, case.held(0), case.held(1)))
    }

    @Test
    fun captures() = forEachCase("captures") { case ->
        if ("extrinsic_matrix" in case["capture"].jsonObject) { // iOS's: refused rather than silently dropped
            assertFailsWith<UnglassException> { Capture.parse(case["capture"].toString()) }
        } else {
            val capture = Capture.parse(case["capture"].toString())
            assertPose(case, capture.pose())

            // Python reads these back.
            val pair = CaptureFolder(File(VECTORS, "written/${case["name"].text}").apply { mkdirs() })
            for (view in listOf(pair.view1, pair.view2)) File(VECTORS, view.name).copyTo(view, overwrite = true)
            pair.write(capture)
            pair.zipTo(File("${pair.folder}.zip"))
            assertEquals(capture, pair.read())
        }
    }

    @Test
    fun `a stream skips bad samples and forgets old ones`() {
        val stream = AttitudeStream()
        stream.add(2, Quaternion.IDENTITY)
        stream.add(1, Quaternion.IDENTITY)
        stream.add(3, Quaternion(0.0, 0.0, 0.0, 0.0))
        stream.add(4, Quaternion(Double.NaN, 0.0, 0.0, 1.0))
        assertEquals(listOf(null, Quaternion.IDENTITY, null, null), (1L..4L).map(stream::at))
        stream.add(61_000_000_000, Quaternion.IDENTITY)
        assertNull(stream.at(2))
    }

    @Test
    fun `the way of holding gives the turn that Android documents for JPEG_ORIENTATION`() {
        val ways = listOf(0, 44, 46, 180, 270, -90, 350).map { Held.turnedBy(it).orientation }
        assertEquals(listOf(6, 6, 3, 8, 1, 1, 6), ways)
        val tags = mapOf(0 to 1, 90 to 6, 180 to 3, 270 to 8)
        for (sensor in tags.keys) for (device in tags.keys) {
            assertEquals(tags[(sensor + device) % 360], Held.turnedBy(device).exifTag(sensor))
        }
    }

    @Test
    fun `a shutter lands on the sensors' clock`() {
        val second = 1_000_000_000L
        fun moved(timestamp: Long, isRealtime: Boolean) = shutterNanos(timestamp, isRealtime, 900 * second, 50 * second)
        assertEquals(899 * second, moved(899 * second, true))
        assertEquals(900 * second - 30, moved(50 * second - 30, false))
        assertEquals(900 * second, moved(7 * second, false))
    }

    @Test
    fun `a crop lengthens the focal length`() {
        assertEquals(25.0, focal35mm(6.25f, 9f, 6f, Size(3000, 2000)), 1e-4)
        assertEquals(25.0 * 43.267 / 33.941, focal35mm(6.25f, 9f, 6f, Size(2000, 2000)), 1e-2)
    }
}
