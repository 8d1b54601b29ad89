package unglass.core

import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlinx.serialization.json.boolean
import kotlinx.serialization.json.decodeFromJsonElement
import kotlinx.serialization.json.double
import kotlinx.serialization.json.int
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive
import java.io.File
import java.nio.ByteBuffer
import java.nio.ByteOrder
import kotlin.math.abs
import kotlin.test.assertEquals
import kotlin.test.assertTrue

/** What the Python runtime wrote; tests/mobile_vectors.py and tests/android_cases.py describe it. */
val VECTORS = File(System.getenv("UNGLASS_VECTORS") ?: error("run these tests with: pytest tests/test_android.py"))

fun cases(kind: String) = Json.parseToJsonElement(File(VECTORS, "$kind.json").readText()).jsonArray

fun forEachCase(kind: String, check: (JsonElement) -> Unit) {
    assertTrue(cases(kind).isNotEmpty())
    for (case in cases(kind)) {
        runCatching { check(case) }.onFailure { throw AssertionError("$kind, ${case["name"].text}: $it", it) }
    }
}

fun case(kind: String, name: String) = cases(kind).first { it["name"].text == name }

operator fun JsonElement.get(key: String) = jsonObject.getValue(key)

val JsonElement.orNull get() = takeUnless { it is JsonNull }
val JsonElement.text get() = jsonPrimitive.content
val JsonElement.number get() = jsonPrimitive.double
val JsonElement.whole get() = jsonPrimitive.int
val JsonElement.flag get() = jsonPrimitive.boolean
val JsonElement.file get() = VECTORS.resolve(text)

inline fun <reified T> JsonElement.decoded() = Json.decodeFromJsonElement<T>(this)

fun JsonElement.toPose(): Pose {
    val (right, down, forward) = this["direction"].decoded<List<Double>>()
    val (w, x, y, z) = this["rotation_wxyz"].decoded<List<Double>>()
    return Pose(Vector(right, down, forward), Quaternion(x, y, z, w))
}

internal fun JsonElement.toTensor() = Tensor(
    this["shape"].decoded(),
    ByteBuffer.wrap(this["path"].file.readBytes()).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer(),
)

fun JsonElement.toPhoto(orientation: Int = 1): ArrayPhoto {
    val rgb = this["path"].file.readBytes()
    val argb = IntArray(rgb.size / 3) { pixel ->
        (0..2).fold(0xff) { packed, channel -> packed shl 8 or (rgb[3 * pixel + channel].toInt() and 0xff) }
    }
    val size = Size(this["width"].whole, this["height"].whole)
    return ArrayPhoto(size, argb, orientation, this["focal_35mm"].orNull?.number)
}

class ArrayPhoto(
    override val size: Size,
    val pixels: IntArray,
    override val orientation: Int = 1,
    override val focal35mm: Double? = null,
) : Photo {
    override fun read(top: Int, rows: Int, argb: IntArray) =
        System.arraycopy(pixels, top * size.width, argb, 0, rows * size.width)

    override fun write(top: Int, rows: Int, argb: IntArray) =
        System.arraycopy(argb, 0, pixels, top * size.width, rows * size.width)

    /** Alpha included. */
    val levels get() = FloatArray(pixels.size * 4) { (pixels[it / 4] shr it % 4 * 8 and 0xff).toFloat() }
}

fun assertClose(expected: FloatArray, actual: FloatArray, atMost: Double, onAverage: Double = atMost) {
    assertEquals(expected.size, actual.size)
    val errors = DoubleArray(expected.size) { abs(expected[it].toDouble() - actual[it]) }
    assertTrue(errors.max() <= atMost, "off by up to ${errors.max()}")
    assertTrue(errors.average() <= onAverage, "off by ${errors.average()} on average")
}
