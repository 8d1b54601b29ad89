package unglass.core

import java.nio.FloatBuffer

/** Float32, row-major, of any rank. */
internal class Tensor(val shape: Shape, val values: FloatArray) {
    constructor(shape: Shape, buffer: FloatBuffer) : this(shape, FloatArray(buffer.remaining()).also { buffer.get(it) })

    val isFinite get() = values.all { it.isFinite() }
}

internal typealias Tensors = Map<String, Tensor>
