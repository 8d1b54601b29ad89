package unglass.core

import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.jsonObject
import kotlin.test.Test
import kotlin.test.assertEquals

class PixelsTest {
    private fun view(photo: Photo, size: Size) = bundleInputs(photo, null, null, size, Cancellation()).getValue("view1")

    private fun correct(photo: Photo, case: JsonElement) {
        val (view, correction, detail) = listOf("view1", "correction", "detail").map { case[it].toTensor() }
        applyCorrection(photo, view, correction, detail, case["strength"].number.toFloat(), Cancellation())
    }

    @Test
    fun `inputs, with pixels equal to Pillow's`() = forEachCase("inputs") { case ->
        val (width, height) = case["size"].decoded<List<Int>>()
        val second = case["view2"].orNull?.toPhoto()
        val pose = case["pose"].orNull?.toPose()
        val inputs = bundleInputs(case["view1"].toPhoto(), second, pose, Size(width, height), Cancellation())
        assertEquals(case["inputs"].jsonObject.keys, inputs.keys)
        for ((name, actual) in inputs) {
            val expected = case["inputs"][name].toTensor()
            assertEquals(expected.shape, actual.shape)
            assertClose(expected.values, actual.values, 1e-6)
        }
        val same = second != null && areSamePhoto(inputs.getValue("view1"), inputs.getValue("view2"))
        assertEquals(case["same_photo"].flag, same)
    }

    @Test
    fun corrections() = forEachCase("corrections") { case ->
        val photo = case["photo"].toPhoto()
        correct(photo, case)
        assertClose(case["expected"].toPhoto().levels, photo.levels, atMost = 1.0, onAverage = 0.01)
    }

    @Test
    fun `a photo is treated alike however it is stored`() = forEachCase("orientations") { case ->
        val stored = case["stored"].toPhoto(case["orientation"].whole)
        val upright = case["upright"].toPhoto()
        assertClose(view(upright, Size(32, 24)).values, view(stored, Size(32, 24)).values, 1.001 / 255)
        for (photo in listOf(stored, upright)) correct(photo, case("corrections", "enlarged"))
        assertClose(view(upright, upright.size).values, view(stored, upright.size).values, 1.001 / 255, 0.01 / 255)
    }

    @Test
    fun `alpha is kept`() {
        val photo = ArrayPhoto(Size(40, 30), IntArray(1200) { it shl 24 or 0x808080 })
        correct(photo, case("corrections", "clamped"))
        assertEquals(List(1200) { it % 256 }, photo.pixels.map { it ushr 24 })
    }
}
