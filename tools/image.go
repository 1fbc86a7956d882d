package tools

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"strings"

	"golang.org/x/image/draw"
	"golang.org/x/image/webp"

	"primed/schema"
)

const (
	// maxImageSide and maxImageData, which counts base64, are within what every model API takes in a request with many images.
	maxImageSide = 2000
	maxImageData = 4_500_000
	// maxImagePixels bounds the memory of decoding. A pixel of 16-bit colour counts twice.
	maxImagePixels = 64_000_000
)

type imageFormat struct {
	config func(io.Reader) (image.Config, error)
	decode func(io.Reader) (image.Image, error)
	exif   func([]byte) []byte
}

func sniffImage(data []byte) (mediaType string, format *imageFormat) {
	switch mediaType = http.DetectContentType(data); mediaType {
	case "image/png":
		return mediaType, &imageFormat{png.DecodeConfig, png.Decode, exifOfPNG}
	case "image/jpeg":
		return mediaType, &imageFormat{jpeg.DecodeConfig, jpeg.Decode, exifOfJPEG}
	case "image/gif":
		return mediaType, &imageFormat{gif.DecodeConfig, gif.Decode, func([]byte) []byte { return nil }}
	case "image/webp":
		return mediaType, &imageFormat{webp.DecodeConfig, webp.Decode, exifOfWebP}
	}
	return mediaType, nil
}

// IsImage reports whether a file that starts with head claims to be a PNG, JPEG, GIF or WebP image.
func IsImage(head []byte) bool {
	// A text can begin with GIF89a too, but has no NUL byte. A GIF has one in its header or soon after its palette.
	mediaType, format := sniffImage(head)
	return format != nil && (mediaType != "image/gif" || bytes.IndexByte(head, 0) >= 0)
}

// CheckImage returns an image block in a form that model APIs take, as by [NewImage].
func CheckImage(b schema.Block) (schema.Block, error) {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(b.Data, "=\r\n"))
	if err != nil {
		return schema.Block{}, schema.Invalid.Errorf("the image's data is not base64: %w", err)
	}
	return NewImage(data)
}

// NewImage returns a block for an image file's bytes. They decide the media type and must decode in full.
// The picture is scaled down if it is over the APIs' limits, and turned as its EXIF data says, which the APIs ignore.
func NewImage(data []byte) (schema.Block, error) {
	data = dropDamagedChunks(data)
	mediaType, format := sniffImage(data)
	if format == nil {
		return schema.Block{}, schema.Invalid.Errorf("the image's data is not PNG, JPEG, GIF or WebP, but %s", mediaType)
	}
	size, err := format.config(bytes.NewReader(data))
	most := int64(maxImagePixels)
	if size.ColorModel == color.RGBA64Model || size.ColorModel == color.NRGBA64Model {
		most /= 2
	}
	if area := int64(size.Width) * int64(size.Height); err == nil && (area < 1 || area > most) {
		return schema.Block{}, schema.Limit.Errorf("the image has %dx%d pixels; it must have from 1 to %d million", size.Width, size.Height, most/1_000_000)
	}
	var picture image.Image
	if err == nil {
		picture, err = format.decode(bytes.NewReader(data))
	}
	if err != nil {
		return schema.Block{}, schema.Invalid.Errorf("the image cannot be decoded as %s: %w", mediaType, err)
	}
	if turn := orientationOf(format.exif(data)); turn != upright || max(size.Width, size.Height) > maxImageSide || !fits(data) {
		if mediaType, data, err = shrink(picture, turn, mediaType != "image/jpeg"); err != nil {
			return schema.Block{}, schema.Invalid.Errorf("the image cannot be scaled down: %w", err)
		}
	}
	return schema.Block{Type: schema.BlockImage, MimeType: mediaType, Data: base64.StdEncoding.EncodeToString(data)}, nil
}

// dropDamagedChunks removes a PNG's optional chunks whose checksum is wrong, as viewers
// do, and returns anything else as it is.
func dropDamagedChunks(data []byte) []byte {
	const signature, frame = "\x89PNG\r\n\x1a\n", 12 // a chunk's length, type and checksum
	rest, isPNG := bytes.CutPrefix(data, []byte(signature))
	if !isPNG {
		return data
	}
	kept := []byte(signature)
	for len(rest) >= frame && int(binary.BigEndian.Uint32(rest)) <= len(rest)-frame {
		end := frame + int(binary.BigEndian.Uint32(rest))
		if optional := rest[4] >= 'a'; !optional || crc32.ChecksumIEEE(rest[4:end-4]) == binary.BigEndian.Uint32(rest[end-4:]) {
			kept = append(kept, rest[:end]...)
		}
		rest = rest[end:]
	}
	return append(kept, rest...)
}

// DescribeImage gives the size in pixels of a file that [NewImage] took, and that of its block if it differs.
func DescribeImage(data []byte, block schema.Block) string {
	sent, _ := base64.StdEncoding.DecodeString(block.Data)
	own, shown := pixels(dropDamagedChunks(data)), pixels(sent)
	if own != shown {
		return own + " pixels, shown at " + shown
	}
	return own + " pixels"
}

func pixels(data []byte) string {
	_, format := sniffImage(data)
	size, _ := format.config(bytes.NewReader(data))
	if orientationOf(format.exif(data)).sideways() {
		size.Width, size.Height = size.Height, size.Width
	}
	return fmt.Sprintf("%dx%d", size.Width, size.Height)
}

func fits(data []byte) bool { return base64.StdEncoding.EncodedLen(len(data)) <= maxImageData }

// shrink encodes picture upright and within the limits. PNG keeps the text of a screenshot sharp, where it is small enough.
func shrink(picture image.Image, turn orientation, preferPNG bool) (mediaType string, data []byte, err error) {
	for side := maxImageSide; ; side = side * 3 / 4 {
		scaled := turn.apply(scale(picture, side))
		var out bytes.Buffer
		if preferPNG {
			encoder := png.Encoder{CompressionLevel: png.BestSpeed}
			if err := encoder.Encode(&out, scaled); err != nil || fits(out.Bytes()) {
				return "image/png", out.Bytes(), err
			}
			out.Reset()
		}
		opaque := image.NewRGBA(scaled.Rect)
		draw.Draw(opaque, opaque.Rect, image.White, image.Point{}, draw.Src)
		draw.Draw(opaque, opaque.Rect, scaled, image.Point{}, draw.Over)
		if err := jpeg.Encode(&out, opaque, &jpeg.Options{Quality: 85}); err != nil || fits(out.Bytes()) {
			return "image/jpeg", out.Bytes(), err
		}
	}
}

// scale fits picture into a square, and never enlarges it.
func scale(picture image.Image, side int) *image.RGBA {
	for {
		from := picture.Bounds()
		longest := max(from.Dx(), from.Dy())
		// ApproxBiLinear samples 2x2 pixels, so it skips none if a step at most halves. The exact kernels need 32 bytes a pixel.
		next := min(longest, max(side, longest/2))
		scaled := image.NewRGBA(image.Rect(0, 0, max(1, from.Dx()*next/longest), max(1, from.Dy()*next/longest)))
		draw.ApproxBiLinear.Scale(scaled, scaled.Rect, picture, from, draw.Src, nil)
		if next <= side {
			return scaled
		}
		picture = scaled
	}
}
